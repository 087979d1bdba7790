#include "cli/signals.hpp"

#include <pthread.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <initializer_list>

#include "files/io/system.hpp"

namespace restride::cli {
namespace {

pthread_t main_thread;  // NOLINT(*-avoid-non-const-global-variables)

// NOLINTBEGIN(*-avoid-non-const-global-variables)
std::string input;
std::array<struct sigaction, NSIG> usual_actions;
// NOLINTEND(*-avoid-non-const-global-variables)

void clean_up_after_crash(int number) {
  files::remove_temporary_files();
  if (const char* library = files::fragile_library()) {
    for (const char* part : {"restride: cannot read ", input.c_str(), ": the ", library,
                             " library crashed, so the file is probably damaged; copy or download it again\n"}) {
      [[maybe_unused]] const ssize_t written = ::write(STDERR_FILENO, part, std::strlen(part));
    }
    ::_exit(1);
  }
  ::sigaction(number, &usual_actions[number], nullptr);
  static_cast<void>(std::raise(number));
}

// Dying of the signal, rather than exiting, lets a shell loop see the interruption and stop.
void clean_up_and_die(int number) {
  // The main thread makes and renames the files, and holds signals back while it renames several.
  if (::pthread_equal(::pthread_self(), main_thread) == 0) {
    ::pthread_kill(main_thread, number);
    return;
  }
  files::remove_temporary_files();
  static_cast<void>(std::signal(number, SIG_DFL));
  static_cast<void>(std::raise(number));
}

}  // namespace

void install_signal_handlers() {
  main_thread = ::pthread_self();
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction action{};
    // A signal that was ignored on purpose, as under nohup, stays ignored.
    if (::sigaction(number, nullptr, &action) == 0 && action.sa_handler != SIG_IGN) {
      action.sa_handler = clean_up_and_die;
      ::sigaction(number, &action, nullptr);
    }
  }
  for (const int number : {SIGSEGV, SIGBUS, SIGFPE, SIGABRT}) {
    struct sigaction action{};
    action.sa_handler = clean_up_after_crash;
    ::sigaction(number, &action, &usual_actions[number]);
  }
  static_cast<void>(std::signal(SIGXFSZ, SIG_IGN));
}

void note_input(const std::string& path) { input = files::printable(path); }

}  // namespace restride::cli
