#pragma once

#include <cstdint>
#include <random>
#include <vector>

#include "matrix.hpp"

namespace demo {

struct Shape {
  std::size_t batch;
  std::size_t width;
  std::size_t threads;
};

/// A perceptron with two hidden layers, learning to sort random points as a fixed random linear
/// map does. The constructor allocates all the memory that training needs.
class Network {
 public:
  Network(Shape shape, std::uint64_t seed);

  /// Draws a batch, and does a forward pass, a backward pass and one step of gradient descent.
  /// Returns the mean cross-entropy before the update.
  double train_step(float learning_rate);

 private:
  struct Layer {
    Matrix weights;   ///< A row for each input, and a last one for the bias.
    Matrix output;    ///< A row for each sample.
    Matrix gradient;  ///< Of the loss, with respect to `output` before its activation.
  };

  void randomise(Matrix& matrix, float limit);
  void draw_batch();
  const Matrix& input_of(std::size_t layer) const;
  void forward(std::size_t sample);
  double softmax_loss(std::size_t sample);
  void backward(std::size_t sample);
  void update(std::size_t layer, float learning_rate);

  Shape shape_;
  std::mt19937_64 random_;
  Matrix teacher_;
  Matrix inputs_;
  std::vector<std::size_t> labels_;
  std::vector<double> losses_;
  std::vector<Layer> layers_;
};

}  // namespace demo
