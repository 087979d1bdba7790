#include "files/stream/transfer.hpp"
#include "files/plan/schedule.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <random>

#include "files/model/offset_io.hpp"
#include "files/plan/relayout.hpp"
#include "restride/error.hpp"

namespace restride::files {
namespace {

using Bytes = std::vector<std::byte>;

/// Holds a sequential side to its contract.
struct Cursor {
  Access access;
  std::int64_t position = 0;

  void advance(std::int64_t offset, std::size_t count) {
    if (access.kind == Access::Kind::sequential && offset != position) {
      throw Error(ErrorCode::io, "out of sequence");
    }
    position += static_cast<std::int64_t>(count);
  }
};

struct MemoryReader final : OffsetReader {
  Contents held;
  Bytes data;
  Cursor cursor;

  [[nodiscard]] const Contents& contents() const noexcept override { return held; }
  [[nodiscard]] Access access(std::size_t /*array*/) const override { return cursor.access; }
  void read_bytes(std::size_t /*array*/, std::int64_t offset, std::span<std::byte> buffer) override {
    cursor.advance(offset, buffer.size());
    std::copy_n(data.begin() + offset, buffer.size(), buffer.begin());
  }
};

struct MemoryWriter final : OffsetWriter {
  using OffsetWriter::OffsetWriter;
  Bytes data;
  Cursor cursor;

  [[nodiscard]] Access access(std::size_t /*array*/) const override { return cursor.access; }
  void write_bytes(std::size_t /*array*/, std::int64_t offset, std::span<const std::byte> bytes) override {
    cursor.advance(offset, bytes.size());
    std::ranges::copy(bytes, data.begin() + offset);
  }
  void finish() override {}
};

/// Five axes, permuted and flipped at random, with random neighbours merged on each side.
struct Problem {
  Extents extents{2, 3, 5, 7, 11};
  std::string order = "ABCDE";
  std::string flipped;
  std::string rule;
  ArrayInfo array;

  explicit Problem(std::mt19937& random) {
    std::ranges::shuffle(extents, random);
    extents[random() % 5] = random() % 3 == 0 ? 1 : 13;
    std::shuffle(order.begin() + static_cast<int>(random() % 6), order.end(), random);
    array.element = element_of(DType::opaque(static_cast<std::int64_t>(1 + random() % 4)));
    std::string sizes;
    array.shape = {1};
    rule = '(';
    for (std::size_t i = 0; i < 5; ++i) {
      if (i > 0 && random() % 4 != 0) {
        rule += ")(";
        array.shape.push_back(1);
      }
      rule += "ABCDE"[i];
      array.shape.back() *= extents[i];
      sizes += std::string{i == 0 ? ':' : ',', "ABCDE"[i], '='} + std::to_string(extents[i]);
    }
    rule += ")->(";
    for (const char letter : order) {
      rule += letter != order.front() && random() % 4 != 0 ? ")(" : "";
      if (random() % 6 == 0) {
        rule += '-';
        flipped += letter;
      }
      rule += letter;
    }
    rule.append(")").append(sizes);
  }

  [[nodiscard]] Bytes reference(const Bytes& input) const {
    Bytes output(input.size());
    const std::int64_t size = array.element.size;
    for (std::int64_t from = 0; from < std::ssize(input) / size; ++from) {
      Extents index(5);
      std::int64_t rest = from;
      for (std::size_t axis = 5; axis-- > 0; rest /= extents[axis]) {
        index[axis] = rest % extents[axis];
      }
      std::int64_t to = 0;
      for (const char letter : order) {
        const int axis = letter - 'A';
        to = to * extents[axis] +
             (flipped.find(letter) == std::string::npos ? index[axis] : extents[axis] - 1 - index[axis]);
      }
      std::copy_n(input.begin() + from * size, size, output.begin() + to * size);
    }
    return output;
  }
};

Access random_access(const Extents& shape, std::mt19937& random) {
  Access access{.kind = static_cast<Access::Kind>(random() % 3)};
  for (const std::int64_t extent : shape) {
    access.chunk.push_back(1 + static_cast<std::int64_t>(random()) % extent);
  }
  return access;
}

TEST(Transfer, AnyRuleBetweenAnyAccessPatternsWithinAnyBudget) {
  std::mt19937 random(5);  // NOLINT(cert-msc*)
  for (int round = 0; round < 600; ++round) {
    const Problem problem(random);
    SCOPED_TRACE(problem.rule);
    const Relayout relayout = plan_rule(problem.array, Rule(problem.rule));
    MemoryReader reader;
    reader.held.arrays = {problem.array};
    reader.data.resize(problem.array.bytes());
    std::ranges::generate(reader.data, [&] { return static_cast<std::byte>(random()); });
    reader.cursor.access = random_access(problem.array.shape, random);
    MemoryWriter writer({.arrays = std::span(&relayout.plan, 1)});
    writer.data.assign(reader.data.size(), std::byte{0xa5});
    writer.cursor.access = random_access(relayout.plan.output.shape, random);

    const std::int64_t memory = std::int64_t{256} << (random() % 10);
    const auto allocator = [&](std::size_t bytes, Device /*device*/, Stream /*stream*/) {
      EXPECT_LE(bytes, memory / 4);
      const auto owner = std::make_shared<Bytes>(bytes);
      return std::shared_ptr<void>(owner, owner->data());
    };
    std::int64_t progress = 0;
    Transfer::Options options;
    options.memory = memory;
    options.context.allocator = allocator;
    options.output = testing::TempDir() + "out";
    options.advance = [&](std::int64_t bytes) { progress += bytes; };
    Transfer(reader, writer, options).carry(0, relayout.plan, relayout.move);
    ASSERT_TRUE(writer.data == problem.reference(reader.data));
    // Each byte is read once and written once.
    ASSERT_EQ(reader.cursor.position, problem.array.bytes());
    ASSERT_EQ(writer.cursor.position, problem.array.bytes());
    ASSERT_EQ(progress, problem.array.bytes());
  }
}

TEST(Schedule, TakesASecondPassOnlyWhereOneWouldThrash) {
  const Access stream{.kind = Access::Kind::sequential};
  const Extents shape{9001, 200, 300, 3};
  const Move planar(shape, {0, 3, 1, 2});
  const Move reversal(shape, {3, 2, 1, 0});
  const std::int64_t capacity = 32 << 20;
  EXPECT_FALSE(plan_schedule(planar, stream, stream, 1, capacity).second_tile);
  EXPECT_FALSE(plan_schedule(reversal, {}, {}, 1, capacity).second_tile);
  EXPECT_TRUE(plan_schedule(reversal, stream, {}, 1, capacity).second_tile);
  EXPECT_TRUE(plan_schedule(reversal, stream, stream, 1, capacity).second_tile);
}

}  // namespace
}  // namespace restride::files
