#include "cudnn/dispatch/explain.hpp"

#include <algorithm>
#include <utility>

#include "cudnn/dispatch/decision.hpp"
#include "layout/message.hpp"
#include "restride/cudnn/call.hpp"

namespace restride::cudnn {
namespace {

thread_local bool explaining = false;

/// Not a std::exception, so that a caller's handlers for errors let it pass.
struct Delivery {
  Explanation explanation;
};

class Explaining {
 public:
  Explaining() noexcept : previous_(std::exchange(explaining, true)) {}
  ~Explaining() { explaining = previous_; }
  Explaining(const Explaining&) = delete;
  Explaining& operator=(const Explaining&) = delete;

 private:
  bool previous_;
};

[[noreturn]] void refuse_no_operation() {
  fail(ErrorCode::invalid_argument, "explain: the call reached no cuDNN operation");
}

}  // namespace

Explanation explain(const std::function<void(const CallOptions&)>& call, CallOptions options) {
  Explanation explanation;
  options.report = &explanation;
  options.dry_run = true;
  call(options);
  if (explanation.operation.empty()) {
    refuse_no_operation();
  }
  return explanation;
}

bool is_explaining() noexcept { return explaining; }

void deliver(Explanation explanation) { throw Delivery{std::move(explanation)}; }

Explanation explain(const std::function<void()>& call) {
  try {
    const Explaining scope;
    call();
  } catch (Delivery& delivery) {
    return std::move(delivery.explanation);
  }
  refuse_no_operation();
}

int Explanation::staged_count() const noexcept {
  return static_cast<int>(std::ranges::count_if(operands, &Passage::copied));
}

std::string Explanation::to_string() const {
  std::string text = concat(operation, ", ", route, kernel == cudnn_kernel ? "" : concat(", on ", kernel),
                            pieces > 1 ? concat(", in ", pieces, " pieces") : "", ": ", staged_count(),
                            staged_count() == 1 ? " operand is staged" : " operands are staged");
  for (const Passage& operand : operands) {
    text +=
        concat("\n  ", operand.name, ' ', operand.given,
               operand.copied() ? concat(": staged as ", operand.handed, ", because ", operand.reason) : ": direct");
  }
  return text;
}

}  // namespace restride::cudnn
