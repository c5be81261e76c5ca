// SampleSubset: some of the samples of one shard, in about two bits for each of its samples.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <string_view>
#include <vector>

#include "formats/common/bytes.h"

namespace shard {

/// Samples are numbered as in the shard's index.
class SampleSubset {
 public:
  SampleSubset() = default;
  explicit SampleSubset(std::string_view encoded) {
    for (; encoded.size() >= sizeof(Word); encoded.remove_prefix(sizeof(Word))) {
      before_.push_back(size_);
      size_ +=
          static_cast<unsigned>(std::popcount(words_.emplace_back(load<Word>(encoded.data()))));
    }
  }

  /// Numbers must be added in ascending order.
  void add(std::uint64_t number) {
    words_.resize((number / word_bits) + 1);
    before_.resize(words_.size(), size_++);
    words_.back() |= Word{1} << (number % word_bits);
  }

  [[nodiscard]] std::uint64_t size() const { return size_; }
  [[nodiscard]] bool contains(std::uint64_t number) const {
    return number / word_bits < words_.size() &&
           ((words_[number / word_bits] >> (number % word_bits)) & 1U) != 0;
  }
  [[nodiscard]] bool is_disjoint_from(const SampleSubset& other) const {
    for (std::size_t i = 0; i < std::min(words_.size(), other.words_.size()); ++i) {
      if ((words_[i] & other.words_[i]) != 0) return false;
    }
    return true;
  }
  /// The number of the sample that has `position` others before it.
  [[nodiscard]] std::uint64_t at(std::uint64_t position) const {
    const auto word =
        static_cast<std::size_t>(std::ranges::upper_bound(before_, position) - before_.begin() - 1);
    Word bits = words_[word];
    for (position -= before_[word]; position > 0; --position) bits &= bits - 1;
    return (word * word_bits) + static_cast<unsigned>(std::countr_zero(bits));
  }
  [[nodiscard]] std::string_view encoded() const {
    return as_text(std::as_bytes(std::span(words_)));
  }

 private:
  using Word = std::uint64_t;
  static constexpr unsigned word_bits = 64;

  std::vector<Word> words_;
  std::vector<std::uint64_t> before_;  ///< For each word, the samples in the words before it.
  std::uint64_t size_ = 0;
};

}  // namespace shard
