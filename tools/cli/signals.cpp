#include "cli/signals.hpp"

#include <pthread.h>

#include <csignal>
#include <initializer_list>

#include "files/io/publishing.hpp"

namespace restride::cli {
namespace {

pthread_t main_thread;  // NOLINT(*-avoid-non-const-global-variables)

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
  static_cast<void>(std::signal(SIGXFSZ, SIG_IGN));
}

}  // namespace restride::cli
