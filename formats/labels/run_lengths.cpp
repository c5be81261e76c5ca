// Works on a mask's edges: the sorted positions at which its value changes.
#include "formats/labels/run_lengths.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <numeric>

#include "formats/labels/transform.h"

namespace shard::labels {
namespace {

using MaskEdges = std::vector<std::uint64_t>;

constexpr unsigned digit_bits = 5;
constexpr unsigned digit_mask = 0x1F;
constexpr unsigned sign_flag = 0x10;
constexpr unsigned more_flag = 0x20;
constexpr unsigned max_run_bits = 40;

void require_few_runs(std::size_t count) {
  if (count <= max_mask_runs) return;
  throw UnsupportedAnnotation(fmt::format("a mask exceeds the limit of {} runs", max_mask_runs));
}

/// Two edges at one position cancel each other.
void add_edge(MaskEdges& edges, std::uint64_t position) {
  if (!edges.empty() && edges.back() == position) {
    edges.pop_back();
  } else {
    edges.push_back(position);
  }
}

MaskEdges edges_of(std::span<const std::uint64_t> runs, FrameSize size) {
  require_few_runs(runs.size());
  MaskEdges edges;
  std::uint64_t position = 0;
  for (const std::uint64_t run : runs) {
    position += std::min(run, size.pixels() + 1);
    add_edge(edges, position);
  }
  if (position != size.pixels()) {
    throw FormatError(fmt::format("the runs of a mask do not add up to its {}x{} pixels",
                                  size.width, size.height));
  }
  return edges;
}

/// Gives the columns of a mask after mirroring and scaling, but before the axes are swapped.
class ColumnSampler {
 public:
  ColumnSampler(MaskEdges edges, const ImageTransform& change)
      : edges_(std::move(edges)),
        across_(change.columns()),
        down_(change.rows()),
        columns_(across_.nearest_pixels()),
        rows_(down_.nearest_pixels()) {}

  /// The result has an even number of edges, and is empty beyond the last column.
  void read(std::size_t x, MaskEdges& column) const {
    column.clear();
    if (x == columns_.size()) return;
    const std::uint64_t source = across_.mirrors ? across_.from - 1 - columns_[x] : columns_[x];
    const std::uint64_t top = source * down_.from;
    auto edge = std::ranges::upper_bound(edges_, top);
    if ((edge - edges_.begin()) % 2 == 1) add_edge(column, new_row(0));
    for (; edge != edges_.end() && *edge < top + down_.from; ++edge)
      add_edge(column, new_row(*edge - top));
    if (column.size() % 2 == 1) add_edge(column, new_row(down_.from));
    if (down_.mirrors) std::ranges::reverse(column);
  }

 private:
  [[nodiscard]] std::uint64_t new_row(std::uint64_t y) const {
    const std::uint64_t mirrored = down_.mirrors ? down_.from - y : y;
    return static_cast<std::uint64_t>(std::ranges::lower_bound(rows_, mirrored) - rows_.begin());
  }

  MaskEdges edges_;
  AxisTransform across_;
  AxisTransform down_;
  std::vector<std::uint32_t> columns_;
  std::vector<std::uint32_t> rows_;
};

MaskEdges edges_by_column(const ColumnSampler& sampler, FrameSize size) {
  MaskEdges edges;
  MaskEdges column;
  for (std::uint64_t x = 0; x < size.width; ++x) {
    sampler.read(x, column);
    for (const std::uint64_t y : column) add_edge(edges, (x * size.height) + y);
  }
  return edges;
}

/// A row has an edge wherever a column differs from the one before.
MaskEdges edges_by_row(const ColumnSampler& sampler, std::uint64_t width) {
  MaskEdges unsorted;
  MaskEdges before;
  MaskEdges column;
  for (std::uint64_t x = 0; x <= width; ++x) {
    sampler.read(x, column);
    MaskEdges differing;
    std::ranges::set_symmetric_difference(before, column, std::back_inserter(differing));
    for (std::size_t i = 0; i < differing.size(); i += 2) {
      require_few_runs(unsorted.size() + differing[i + 1] - differing[i]);
      for (std::uint64_t y = differing[i]; y < differing[i + 1]; ++y)
        unsorted.push_back((y * width) + x);
    }
    before.swap(column);
  }
  std::ranges::sort(unsorted);
  MaskEdges edges;
  for (const std::uint64_t position : unsorted) add_edge(edges, position);
  return edges;
}

}  // namespace

RunLengths decode_run_lengths(std::string_view text) {
  RunLengths runs;
  std::uint64_t value = 0;
  unsigned bits = 0;
  for (const char c : text) {
    const auto digit = static_cast<unsigned>(c - '0');
    if (digit > (digit_mask | more_flag) || bits == max_run_bits)
      throw FormatError("the 'counts' of a mask are not valid run lengths");
    value |= std::uint64_t{digit & digit_mask} << bits;
    bits += digit_bits;
    if ((digit & more_flag) != 0) continue;
    if ((digit & sign_flag) != 0) value |= ~std::uint64_t{0} << bits;
    // From the fourth on, a run is stored as its difference from the last but one.
    runs.push_back(value + (runs.size() > 2 ? runs[runs.size() - 2] : 0));
    require_few_runs(runs.size());
    value = bits = 0;
  }
  if (bits > 0) throw FormatError("the 'counts' of a mask end inside a number");
  return runs;
}

std::string encode_run_lengths(std::span<const std::uint64_t> runs) {
  std::string text;
  for (std::size_t i = 0; i < runs.size(); ++i) {
    auto rest = static_cast<std::int64_t>(runs[i] - (i > 2 ? runs[i - 2] : 0));
    for (bool has_more = true; has_more;) {
      const unsigned digit = static_cast<unsigned>(rest) & digit_mask;
      rest >>= digit_bits;
      has_more = rest != ((digit & sign_flag) != 0 ? -1 : 0);
      text += static_cast<char>('0' + (digit | (has_more ? more_flag : 0)));
    }
  }
  return text;
}

RunLengths transform_run_lengths(std::span<const std::uint64_t> runs,
                                 const ImageTransform& change) {
  const ColumnSampler sampler(edges_of(runs, change.from), change);
  MaskEdges edges = change.rotation.swaps_axes() ? edges_by_row(sampler, change.to.height)
                                                 : edges_by_column(sampler, change.to);
  if (edges.empty() || edges.back() != change.to.pixels()) edges.push_back(change.to.pixels());
  std::adjacent_difference(edges.begin(), edges.end(), edges.begin());
  return edges;
}

std::uint64_t foreground_pixels(std::span<const std::uint64_t> runs) {
  std::uint64_t pixels = 0;
  for (std::size_t i = 1; i < runs.size(); i += 2) pixels += runs[i];
  return pixels;
}

}  // namespace shard::labels
