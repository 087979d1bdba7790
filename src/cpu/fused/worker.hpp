#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <vector>

#include "cpu/fused/pieces.hpp"
#include "cpu/fused/rows.hpp"

namespace restride::cpu {

/// One thread's buffers and tables for the pieces of a part.
class Worker {
 public:
  Worker(const Pieces& pieces, const ValueMap& values, Caching caching);

  /// Does the pieces from `begin` to `end`. The pointers are each side's first element.
  /// Returns their bytes.
  std::int64_t run(std::int64_t begin, std::int64_t end, const std::byte* source, std::byte* destination,
                   bool prefetches);

 private:
  /// The coefficients of one shape's slots, laid out as a `Row` wants them.
  struct Table {
    std::vector<float> singles;
    std::vector<double> doubles;
    std::int64_t channel = -1;
  };

  const std::byte* coefficients(const Pieces::Place& place);
  const std::byte* in_native_order(const std::byte* row, std::int64_t count);
  void map_rows(const Pieces::Place& place, const std::byte* input, std::byte* output);
  void run_piece(const Pieces::Place& place, const std::byte* input, std::byte* output);

  const Pieces& pieces_;
  const ValueMap& values_;
  RowKernel kernel_;
  Caching caching_;
  bool divides_;
  std::vector<Table> tables_;
  std::vector<std::byte> swapped_;  ///< One row.
  std::unique_ptr<std::byte[]> memory_;
  std::byte* gathered_ = nullptr;
  std::byte* mapped_ = nullptr;
  std::byte* staging_ = nullptr;
  std::array<std::byte*, 2> outgoing_{};  ///< One is filled while the other is streamed out.
  Pipeline pipeline_;
  const Piece* last_ = nullptr;
};

}  // namespace restride::cpu
