#pragma once

#include <cstddef>
#include <span>
#include <thread>
#include <vector>

namespace demo {

/// Row-major, and zero at first.
class Matrix {
 public:
  Matrix(std::size_t rows, std::size_t columns)
      : rows_(rows), columns_(columns), cells_(rows * columns) {}

  std::size_t rows() const { return rows_; }
  std::size_t columns() const { return columns_; }
  std::span<float> cells() { return cells_; }
  std::span<float> operator[](std::size_t row) { return {&cells_[row * columns_], columns_}; }
  std::span<const float> operator[](std::size_t row) const {
    return {&cells_[row * columns_], columns_};
  }

 private:
  std::size_t rows_;
  std::size_t columns_;
  std::vector<float> cells_;
};

inline void add_scaled(std::span<float> sum, float scale, std::span<const float> row) {
  for (std::size_t i = 0; i < sum.size(); ++i) sum[i] += scale * row[i];
}

/// Calls `work(row)` for each row. One thread computes a whole row, always in the same order, so
/// results do not depend on the number of threads.
template <class Work>
void for_each_row(std::size_t rows, std::size_t threads, const Work& work) {
  const auto share = [&](std::size_t thread) {
    for (std::size_t row = rows * thread / threads; row < rows * (thread + 1) / threads; ++row)
      work(row);
  };
  std::vector<std::jthread> helpers;
  for (std::size_t thread = 1; thread < threads; ++thread) helpers.emplace_back(share, thread);
  share(0);
}

}  // namespace demo
