// The ShardParser for a shard with an index: compares every byte with what the index records.
#include <fmt/format.h>

#include <algorithm>

#include "base/wording.h"
#include "formats/common/crc32c.h"
#include "formats/tar/header.h"
#include "reader/scan/shard_parser.h"

namespace shard {
namespace {

class IndexedParser final : public ShardParser {
 public:
  IndexedParser(const ParseContext& context, const Index& index)
      : ShardParser(context), index_(index), remote_(context.remote) {
    begin_member();
  }

  void feed(Bytes bytes) override {
    track_trailing_zeros(bytes);
    while (!bytes.empty()) {
      const Bytes piece = bytes.first(std::min<std::uint64_t>(bytes.size(), region_end_ - offset_));
      take(piece);
      offset_ += piece.size();
      bytes = bytes.subspan(piece.size());
      while (offset_ == region_end_) end_region();
    }
  }

  ParseResult finish() override {
    if (is_another_tar_ && result_.intact == 0) {
      add_error("swapped_shard", shard_.at(0),
                "this file is a tar, but not the tar that the manifest lists. Restore the shard "
                "from a copy");
    } else {
      report_damage();
      report_size();
    }
    const auto report = [&](const auto& lost) { consumer_.on_damaged(lost, Salvage::nothing); };
    if (consumer_.on_damaged) visit_indexed(index_, report, sample_);
    return {result_.intact, result_.damaged, offset_, crc_.whole()};
  }

 private:
  enum class ShardRegion : std::uint8_t { header, payload, padding, trailer, excess };

  struct RegionFault {
    ShardRegion region;
    std::size_t sample;
    std::size_t member;
    std::uint64_t offset;
  };

  [[nodiscard]] bool is_trusted() const {
    return trusts_payloads_ && region_ == ShardRegion::payload;
  }

  void take(Bytes piece) {
    const bool is_filler =
        region_ == ShardRegion::excess ||
        (index_.is_own_tar() && region_ != ShardRegion::header && region_ != ShardRegion::payload);
    const bool is_blank = is_filler && all_zero(piece);
    if (!is_trusted()) is_blank ? crc_.update_zeros(piece.size()) : crc_.update(piece);
    const bool has_block = piece.size() >= tar::block_bytes;
    if (region_ == ShardRegion::header) {
      if (has_block && offset_ + piece.size() == region_end_ && index_.is_own_tar()) {
        region_ok_ = header_agrees(piece.last(tar::block_bytes));
      }
    } else if (region_ == ShardRegion::payload) {
      if (keeps_payload_) members_.back().payload += as_text(piece);
      if (consumer_.on_piece)
        consumer_.on_piece(members_.back(), offset_ - extent_.offset, as_text(piece));
    } else if (region_ok_ && is_filler && !is_blank) {
      region_ok_ = false;
      const auto first = std::ranges::find_if(piece, [](std::byte b) { return b != std::byte{0}; });
      region_start_ = offset_ + static_cast<std::uint64_t>(first - piece.begin());
      is_followed_by_tar_ = region_ == ShardRegion::excess && has_block &&
                            tar::parse_header(piece.first(tar::block_bytes));
    }
  }

  /// Other readers rely on the header, so it must agree with the index.
  bool header_agrees(Bytes block) {
    const std::optional<tar::Header> header = tar::parse_header(block);
    if (!header) return false;
    if (region_end_ - region_start_ > tar::block_bytes) return true;  // a pax record overrides it
    const std::string_view key = index_.key(sample_);
    const std::string_view name = header->name;
    const bool agrees = header->size == extent_.size && name.starts_with(key) &&
                        name.substr(key.size()).starts_with('.') &&
                        name.substr(key.size() + 1) == index_.field(member_);
    if (member_ == 0) is_another_tar_ = !agrees;
    return agrees;
  }

  [[nodiscard]] bool is_region_intact() const {
    if (region_ == ShardRegion::header) return region_ok_ && crc_.part() == extent_.header_crc;
    if (region_ == ShardRegion::payload) return crc_.part() == extent_.crc;
    if (region_ == ShardRegion::trailer && damage_.empty() && !index_.is_own_tar())
      return crc_.whole() == index_.head().shard_crc;
    return region_ok_;
  }

  /// The bytes may have been damaged on their way, and not in the store.
  void fetch_region_again() {
    constexpr std::uint64_t piece_bytes = 4 << 20;
    crc_ = crc_before_region_;
    offset_ = region_start_ = region_first_byte_;
    region_ok_ = true;
    if (region_ == ShardRegion::payload && keeps_payload_) members_.back().payload.clear();
    remote_->forget(offset_, region_end_ - offset_);
    for (; offset_ < region_end_; offset_ = std::min(offset_ + piece_bytes, region_end_))
      take(as_bytes(remote_->read_text(offset_, std::min(piece_bytes, region_end_ - offset_))));
  }

  void end_region() {
    constexpr std::size_t ample_damage = 16;
    if (is_trusted()) crc_.update_known(extent_.crc, extent_.size);
    if (remote_ != nullptr && damage_.size() < ample_damage && !is_region_intact())
      fetch_region_again();
    region_ok_ = is_region_intact();
    if (region_ != ShardRegion::payload) crc_.begin_part();
    if (region_ == ShardRegion::payload) payload_damaged_ = payload_damaged_ || !region_ok_;
    if (!region_ok_ && !sample_damaged_) {
      damage_.push_back({region_, sample_, member_, region_start_});
      sample_damaged_ = has_faults_ = true;
    }
    if (region_ == ShardRegion::header) {
      begin_region(ShardRegion::payload, extent_.offset + extent_.size);
    } else if (region_ == ShardRegion::payload) {
      begin_region(ShardRegion::padding, index_.end_of(extent_));
    } else if (region_ == ShardRegion::padding) {
      end_member();
    } else {
      begin_region(ShardRegion::excess, std::numeric_limits<std::uint64_t>::max());
    }
  }

  void begin_region(ShardRegion region, std::uint64_t end) {
    region_ = region;
    region_start_ = region_first_byte_ = offset_;
    crc_before_region_ = crc_;
    region_end_ = end;
    region_ok_ = true;
  }

  void begin_member() {
    if (sample_ == index_.samples()) {
      begin_region(ShardRegion::trailer, index_.head().shard_bytes);
    } else {
      extent_ = index_.extent(member_);
      if (consumer_.take) members_.push_back(indexed_member(index_, member_));
      keeps_payload_ = consumer_.wants_payload && consumer_.wants_payload(members_.back()) &&
                       !members_.back().is_decoded;
      begin_region(ShardRegion::header, extent_.offset);
    }
  }

  void end_member() {
    if (++member_ == index_.first_member(sample_ + 1)) {
      ++(sample_damaged_ ? result_.damaged : result_.intact);
      if (!sample_damaged_) {
        if (consumer_.take) consumer_.take(indexed_sample(index_, sample_, members_));
      } else if (consumer_.on_damaged) {
        consumer_.on_damaged(indexed_sample(index_, sample_, members_),
                             payload_damaged_ ? Salvage::nothing : Salvage::payloads);
      }
      members_.clear();
      sample_damaged_ = payload_damaged_ = false;
      ++sample_;
    }
    begin_member();
  }

  void track_trailing_zeros(Bytes bytes) {
    if (all_zero(bytes)) return;
    std::size_t end = bytes.size();
    while (bytes[end - 1] == std::byte{0}) --end;
    zeros_from_ = offset_ + end;
  }

  [[nodiscard]] Location at(std::uint64_t offset, std::size_t sample) const {
    return shard_.at(offset, sample < index_.samples() ? index_.key(sample) : "");
  }

  void report_damage() {
    // Zeros that reach the shard's end are one error, however many samples they cover.
    auto tail = std::ranges::find_if(damage_, [&](const RegionFault& damage) {
      return damage.sample < index_.samples() && index_.start_of(damage.sample + 1) > zeros_from_;
    });
    if (tail != damage_.end() && zeros_from_ + tar::block_bytes <= index_.start_of(sample_)) {
      add_error("zeroed_tail", at(zeros_from_, tail->sample),
                fmt::format("the shard contains only zeros from here to the end ({} lost). Restore "
                            "the shard from a copy",
                            counted(sample_ - tail->sample, "sample")));
      damage_.erase(tail, damage_.end());
    }
    for (const RegionFault& damage : damage_) {
      const auto [code, what] = explain(damage);
      add_error(code, at(damage.offset, damage.sample), what + ". Restore the shard from a copy");
    }
  }

  [[nodiscard]] std::pair<const char*, std::string> explain(const RegionFault& damage) const {
    if (damage.region == ShardRegion::trailer)
      return {"bad_padding", index_.is_own_tar() ? "the tar's end marker is not all zeros"
                                                 : "the bytes after the last member are damaged"};
    const std::string_view field = index_.field(damage.member);
    if (damage.region == ShardRegion::header) {
      return {"bad_header",
              fmt::format("the {} the sample's {} member is damaged",
                          index_.is_own_tar() ? "header of" : "metadata before", field)};
    }
    if (damage.region == ShardRegion::payload) {
      return {"checksum_mismatch",
              fmt::format("the sample's {} member does not match its checksum", field)};
    }
    return {"bad_padding",
            fmt::format("the padding after the sample's {} member is not all zeros", field)};
  }

  void report_size() {
    const std::uint64_t recorded = index_.head().shard_bytes;
    if (offset_ < recorded) {
      add_error("truncated", at(offset_, sample_),
                fmt::format("the shard is truncated after {} of its {} bytes ({} lost). Restore "
                            "the shard from a copy",
                            with_commas(offset_), with_commas(recorded),
                            counted(index_.samples() - sample_, "sample")));
    } else if (offset_ > recorded) {
      add_error(is_followed_by_tar_ ? "concatenated" : "trailing_data", shard_.at(recorded),
                fmt::format("{} follows the end of the shard, where readers stop. {}",
                            is_followed_by_tar_ ? "another tar" : "more data",
                            shard_.type.is_uncompressed()
                                ? fmt::format("Truncate the file to {} bytes", recorded)
                                : "Restore the shard from a copy"));
    }
  }

  const Index& index_;
  const ReadableFile* remote_;
  bool trusts_payloads_ =
      consumer_.verifies_payloads && index_.is_own_tar() && shard_.type.is_uncompressed();
  SegmentedCrc crc_;
  std::uint64_t offset_ = 0;
  std::uint64_t zeros_from_ = 0;
  ShardRegion region_ = ShardRegion::header;
  SegmentedCrc crc_before_region_;
  std::uint64_t region_first_byte_ = 0;
  std::uint64_t region_start_ = 0;  ///< Where a fault is reported.
  std::uint64_t region_end_ = 0;
  bool region_ok_ = true;

  std::size_t sample_ = 0;
  std::size_t member_ = 0;
  Extent extent_;
  bool keeps_payload_ = false;
  bool sample_damaged_ = false;
  bool payload_damaged_ = false;

  std::vector<RegionFault> damage_;  ///< The first fault of each damaged sample.
  bool is_another_tar_ = false;
  bool is_followed_by_tar_ = false;
};

}  // namespace

ScannedMember indexed_member(const Index& index, std::size_t member) {
  const std::optional<std::string_view> value = index.decoded_value(member);
  return {index.field(member), index.extent(member), std::string(value.value_or("")),
          value.has_value()};
}

ScannedSample indexed_sample(const Index& index, std::size_t sample,
                             std::span<ScannedMember> members) {
  const std::uint64_t start = index.start_of(sample);
  return {index.key(sample), start, index.start_of(sample + 1), members, &index, sample};
}

std::unique_ptr<ShardParser> make_indexed_parser(const ParseContext& context, const Index& index) {
  return std::make_unique<IndexedParser>(context, index);
}

void visit_indexed(const Index& index, const std::function<void(const ScannedSample&)>& visit,
                   std::size_t first) {
  std::vector<ScannedMember> members;
  for (std::size_t sample = first; sample < index.samples(); ++sample) {
    members.clear();
    for (const std::size_t member : index.members_of(sample))
      members.push_back(indexed_member(index, member));
    visit(indexed_sample(index, sample, members));
  }
}

}  // namespace shard
