#include "cudnn/ops/rnn/spec.hpp"

#include <array>

#include "cudnn/describe/dimensions.hpp"
#include "cudnn/describe/types.hpp"
#include "layout/message.hpp"

namespace restride::cudnn {

void check_spec(const RnnSpec& spec) {
  for (const auto& [name, value] : {std::pair("input_size", spec.input_size),
                                    std::pair("hidden_size", spec.hidden_size), std::pair("layers", spec.layers)}) {
    // Two directions double the layers and the channels.
    if (value < 1 || value > max_elements / 2) {
      fail(ErrorCode::invalid_argument, name, " is ", value, ", but must be from 1 to ", max_elements / 2);
    }
  }
  if (spec.dtype != float16 && spec.dtype != float32 && spec.dtype != float64) {
    fail(ErrorCode::unsupported, "the type is ", spec.dtype, ", but must be float16, float32 or float64");
  }
  if (spec.skip_input && spec.input_size != spec.hidden_size) {
    fail(ErrorCode::invalid_argument, "skip_input adds x to the gates, so input_size (", spec.input_size,
         ") must equal hidden_size (", spec.hidden_size, ')');
  }
  if (spec.projection_size < 0 || spec.projection_size >= spec.hidden_size) {
    fail(ErrorCode::invalid_argument, "projection_size is ", spec.projection_size,
         ", but must be less than hidden_size (", spec.hidden_size, "), or 0 for no projection");
  }
  if (spec.projection_size > 0 && (spec.cell != RnnCell::lstm || spec.algorithm != RnnAlgorithm::standard)) {
    fail(ErrorCode::unsupported, "only an LSTM with the standard algorithm takes a projection");
  }
}

std::span<const std::string_view> gate_suffixes(RnnCell cell) {
  static constexpr std::array<std::string_view, 4> lstm{".input", ".forget", ".cell", ".output"};
  static constexpr std::array<std::string_view, 3> gru{".reset", ".update", ".new"};
  static constexpr std::array<std::string_view, 1> plain{""};
  switch (cell) {
    case RnnCell::lstm:
      return lstm;
    case RnnCell::gru:
      return gru;
    default:
      return plain;
  }
}

std::string parameter_name(const RnnSpec& spec, std::string_view kind, std::int64_t pass) {
  return concat(kind, "_l", pass / directions(spec), pass % directions(spec) == 1 ? "_reverse" : "");
}

}  // namespace restride::cudnn
