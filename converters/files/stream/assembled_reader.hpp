#pragma once

#include <optional>
#include <unordered_map>

#include "files/plan/assembly.hpp"
#include "restride/context.hpp"

namespace restride::files {

/// The arrays of another reader, and after them those that `plans` assemble. Both must outlive it.
class AssembledReader final : public Reader {
 public:
  /// `stored` serves the members as their moves take them. `memory` is the bytes of the buffers.
  AssembledReader(Reader& stored, std::span<const ArrayPlan> plans, std::int64_t memory, Context context);

  [[nodiscard]] const Contents& contents() const noexcept override { return all_ ? *all_ : stored_->contents(); }
  [[nodiscard]] Access access(std::size_t array) const override;
  [[nodiscard]] std::optional<Written> written(std::size_t array) override {
    return assemblies_.contains(array) ? std::nullopt : stored_->written(array);
  }
  void read(std::size_t array, const Box& box, std::span<std::byte> buffer) override;

 private:
  void read_member(const Assembly::Member& member, const Box& box, std::byte* buffer, bool adds);

  Reader* stored_;
  std::int64_t capacity_;
  Context context_;
  std::optional<Contents> all_;
  std::unordered_map<std::size_t, const Assembly*> assemblies_;
  ByteBuffer inbound_;
  ByteBuffer outbound_;
};

}  // namespace restride::files
