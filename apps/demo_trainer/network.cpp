#include "network.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace demo {
namespace {

constexpr std::size_t kFeatures = 32;
constexpr std::size_t kClasses = 10;

}  // namespace

Network::Network(Shape shape, std::uint64_t seed)
    : shape_(shape),
      random_(seed),
      teacher_(kFeatures, kClasses),
      inputs_(shape.batch, kFeatures),
      labels_(shape.batch),
      losses_(shape.batch) {
  randomise(teacher_, 1);
  std::size_t inputs = kFeatures;
  for (const std::size_t outputs : {shape.width, shape.width, kClasses}) {
    layers_.push_back({{inputs + 1, outputs}, {shape.batch, outputs}, {shape.batch, outputs}});
    randomise(layers_.back().weights, std::sqrt(6 / static_cast<float>(inputs)));
    inputs = outputs;
  }
}

/// By hand, since the standard distributions differ between libraries.
void Network::randomise(Matrix& matrix, float limit) {
  for (float& cell : matrix.cells())
    cell = limit * (static_cast<float>(random_() >> 40U) * 0x1p-23F - 1);
}

void Network::draw_batch() {
  randomise(inputs_, 1);
  for (std::size_t sample = 0; sample < shape_.batch; ++sample) {
    std::array<float, kClasses> scores{};
    for (std::size_t i = 0; i < kFeatures; ++i) add_scaled(scores, inputs_[sample][i], teacher_[i]);
    labels_[sample] = std::ranges::max_element(scores) - scores.begin();
  }
}

const Matrix& Network::input_of(std::size_t layer) const {
  return layer == 0 ? inputs_ : layers_[layer - 1].output;
}

void Network::forward(std::size_t sample) {
  for (std::size_t layer = 0; layer < layers_.size(); ++layer) {
    const Matrix& weights = layers_[layer].weights;
    const std::span<const float> input = input_of(layer)[sample];
    const std::span<float> output = layers_[layer].output[sample];
    std::ranges::copy(weights[input.size()], output.begin());
    for (std::size_t i = 0; i < input.size(); ++i) add_scaled(output, input[i], weights[i]);
    if (layer + 1 == layers_.size()) return;
    for (float& value : output) value = std::max(value, 0.0F);
  }
}

/// Also leaves the loss's gradient in the last layer.
double Network::softmax_loss(std::size_t sample) {
  const std::span<const float> scores = layers_.back().output[sample];
  const double highest = std::ranges::max(scores);
  double total = 0;
  for (const float score : scores) total += std::exp(score - highest);
  for (std::size_t i = 0; i < kClasses; ++i) {
    const double wanted = i == labels_[sample] ? 1 : 0;
    layers_.back().gradient[sample][i] =
        static_cast<float>(std::exp(scores[i] - highest) / total - wanted);
  }
  return std::log(total) + highest - scores[labels_[sample]];
}

void Network::backward(std::size_t sample) {
  for (std::size_t layer = layers_.size() - 1; layer > 0; --layer) {
    const std::span<const float> above = layers_[layer].gradient[sample];
    Layer& below = layers_[layer - 1];
    for (std::size_t i = 0; i < below.output.columns(); ++i) {
      const bool was_active = below.output[sample][i] > 0;
      below.gradient[sample][i] = was_active
                                      ? std::inner_product(above.begin(), above.end(),
                                                           layers_[layer].weights[i].begin(), 0.0F)
                                      : 0;
    }
  }
}

void Network::update(std::size_t layer, float learning_rate) {
  const Matrix& input = input_of(layer);
  Layer& own = layers_[layer];
  const float step = -learning_rate / static_cast<float>(shape_.batch);
  for_each_row(own.weights.rows(), shape_.threads, [&](std::size_t row) {
    for (std::size_t sample = 0; sample < shape_.batch; ++sample) {
      add_scaled(own.weights[row], step * (row < input.columns() ? input[sample][row] : 1),
                 own.gradient[sample]);
    }
  });
}

double Network::train_step(float learning_rate) {
  draw_batch();
  for_each_row(shape_.batch, shape_.threads, [&](std::size_t sample) {
    forward(sample);
    losses_[sample] = softmax_loss(sample);
    backward(sample);
  });
  for (std::size_t layer = 0; layer < layers_.size(); ++layer) update(layer, learning_rate);
  return std::accumulate(losses_.begin(), losses_.end(), 0.0) / static_cast<double>(shape_.batch);
}

}  // namespace demo
