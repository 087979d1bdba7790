#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <optional>
#include <string>

#include "files/model/writer.hpp"
#include "files/plan/move.hpp"
#include "files/stream/route.hpp"
#include "restride/tensor.hpp"

namespace restride::files {

/// One process's share of a conversion. All parts of pass 0 are done before any of pass 1, which writes the output.
struct Part {
  std::string folder;  ///< Where they leave their work for each other.
  int pass = 0;
  std::int64_t number = 0;
  std::int64_t count = 1;
};

/// Carries arrays from a reader to a writer, a tile at a time, through four buffers that it reuses.
class Transfer {
 public:
  struct Options {
    std::int64_t memory = 0;  ///< For all buffers on the host.
    Device device{};
    Context context{};
    std::string output{};  ///< A scratch file goes beside this one.
    /// Gets the bytes of each step on the calling thread. Over one array they add up to its `moved_bytes`.
    std::function<void(std::int64_t)> advance{};
    std::optional<Part> part{};
  };

  Transfer(Reader& reader, Writer& writer, Options options);

  /// `array` is the writer's index for `plan`. If that has a recast, the reader must be a `RecastReader`.
  /// Returns the bytes of the temporary copy.
  std::int64_t carry(std::size_t array, const ArrayPlan& plan, const Move& move);

 private:
  /// Memory that grows on demand, and loses its contents when it does.
  class Buffer {
   public:
    void reserve(std::int64_t bytes, Device device, const Context& context);
    [[nodiscard]] std::byte* data() const noexcept { return data_; }

   private:
    std::optional<Tensor> tensor_;
    std::byte* data_ = nullptr;
  };

  struct Pass {
    const Move* move = nullptr;
    const Leg* leg = nullptr;
    ElementType from;
    ElementType to;
    std::function<void(const Box&, std::byte*)> read;
    std::function<void(const Box&, std::byte*)> write;  ///< May change the bytes.
    std::function<void(std::int64_t)> advance;
    bool in_place = false;  ///< It rearranges nothing, and has two buffers in the room of the four.
  };

  /// The items of `leg` that are this part's, or else all. Arrays take turns, so that small ones spread out.
  [[nodiscard]] std::pair<std::int64_t, std::int64_t> share_of(const Leg& leg, std::size_t array,
                                                               std::int64_t part) const;
  void run_twice(std::size_t array, const ArrayPlan& plan, const Route& route, Pass first);
  void run(const Pass& pass, std::size_t array);
  void rearrange(const Move& move, const Extents& count, DType dtype, std::byte* from, std::byte* to);
  [[nodiscard]] Device host() const noexcept { return options_.device.is_host() ? Device::cpu() : Device::pinned(); }

  Reader* reader_;
  Writer* writer_;
  Options options_;
  std::array<Buffer, 2> inbound_;
  std::array<Buffer, 2> outbound_;
  std::array<Buffer, 2> on_device_;
};

}  // namespace restride::files
