// Walks the segment, the clusters and the blocks of Matroska and WebM, and verifies their CRCs.
#include <isa-l/crc.h>

#include "formats/media/matroska_tracks.h"
#include "formats/media/walker.h"

namespace shard::recording {
namespace {

constexpr std::uint32_t ebml_header_id = 0x1A45DFA3;
constexpr std::uint32_t segment_id = 0x18538067;
constexpr std::uint32_t seek_head_id = 0x114D9B74;
constexpr std::uint32_t seek_id = 0x4DBB;
constexpr std::uint32_t seek_target_id = 0x53AB;
constexpr std::uint32_t seek_position_id = 0x53AC;
constexpr std::uint32_t segment_info_id = 0x1549A966;
constexpr std::uint32_t track_list_id = 0x1654AE6B;
constexpr std::uint32_t cues_id = 0x1C53BB6B;
constexpr std::uint32_t cluster_id = 0x1F43B675;
constexpr std::uint32_t element_crc_id = 0xBF;
constexpr std::uint32_t cluster_time_id = 0xE7;
constexpr std::uint32_t simple_block_id = 0xA3;
constexpr std::uint32_t block_group_id = 0xA0;
constexpr std::uint32_t group_block_id = 0xA1;
constexpr std::uint32_t block_duration_id = 0x9B;
constexpr std::uint32_t discard_padding_id = 0x75A2;

/// An element's header, and the start of its content.
constexpr std::size_t element_head_bytes = EbmlHeader::max_bytes + 12;

/// Only the children of a segment, and the segment itself, have ids of four bytes.
bool is_top_level(std::uint32_t id) { return id >> 24 != 0; }

class MatroskaWalker final : public FramingWalker {
 public:
  using FramingWalker::FramingWalker;

  void step() override {
    if (offset() < content_end_) return pass_content();
    if (offset() == cluster_end_) end_cluster();
    if (offset() == segment_end_) return stop();
    if (!has(element_head_bytes)) return;
    const std::optional<EbmlHeader> header = EbmlHeader::parse(peek(element_head_bytes));
    if (!header) fail(Condition::corrupt, "no element begins at byte {}", offset());
    if (header->bytes > left()) return end_early();
    if (is_in_cluster_ && !cluster_end_ && is_top_level(header->id)) end_cluster();
    if (header->id == segment_id || header->id == ebml_header_id) return read_outermost(*header);
    if (header->id == cluster_id) return begin_cluster(*header);

    const std::uint64_t end = end_of(*header);
    if (end > cursor.file_bytes) return header->id == cues_id ? end_in_cues() : end_early();
    is_in_cluster_ ? read_in_cluster(*header, end) : read_in_segment(*header, end);
  }

  void finish() override {
    if (offset() == cluster_end_) end_cluster();
    const bool is_cut = cluster_end_ || segment_end_ > cursor.file_bytes || !segment_begin_;
    if (is_cut && !lacks_only_cues()) fail_as_truncated();
    if (tracks_.empty()) warn("it has no audio or video track", Condition::no_content);
    const MediaInfo info = tracks_.describe();
    if (!segment_end_ && info.duration + 1 < 0.9 * tracks_.stated_seconds()) {
      warn(fmt::format("it lasts {:.1f} s, but its header states {:.1f} s", info.duration,
                       tracks_.stated_seconds()));
    }
    report(info);
  }

 private:
  [[nodiscard]] std::uint64_t end_of(const EbmlHeader& header) const {
    const std::uint64_t end = offset() + header.bytes + header.size.value_or(0);
    if (!header.size || end > cluster_end_.value_or(segment_end_.value_or(UINT64_MAX)))
      fail(Condition::corrupt, "the element at byte {} has an impossible size", offset());
    return end;
  }

  /// Cues that follow the clusters serve only for seeking, so the file plays without them.
  [[nodiscard]] bool lacks_only_cues() const {
    return first_cluster_ && !cluster_end_ && cues_ > first_cluster_ && cues_ <= offset();
  }
  [[noreturn]] void fail_as_truncated() const {
    if (!segment_end_ || *segment_end_ <= cursor.file_bytes)
      fail(Condition::truncated, "it ends within the element at byte {}", offset());
    fail(Condition::truncated, "it has {} of {} bytes", cursor.file_bytes, *segment_end_);
  }
  void end_early() {
    if (!lacks_only_cues()) fail_as_truncated();
    stop();
  }
  void end_in_cues() {
    cues_ = offset();
    end_early();
  }

  void read_outermost(const EbmlHeader& header) {
    if (segment_begin_) {
      warn(fmt::format("a second stream begins at byte {}, which decoders may ignore", offset()));
      return stop();
    }
    if (header.id == ebml_header_id) return advance(end_of(header) - offset());
    advance(header.bytes);
    segment_begin_ = offset();
    // A writer that was interrupted may have left 0.
    if (header.size > 0U) segment_end_ = offset() + header.size.value_or(0);
  }

  void read_in_segment(const EbmlHeader& header, std::uint64_t end) {
    const std::uint64_t bytes = end - offset();
    if (header.id == cues_id) cues_ = offset();
    if (header.id == seek_head_id || header.id == segment_info_id || header.id == track_list_id) {
      if (bytes > max_header_bytes) {
        fail(Condition::unchecked, "one of its headers is larger than the limit of {} MiB",
             max_header_bytes >> 20);
      }
      if (!has(bytes)) return;
      const std::string_view content = peek(bytes).substr(header.bytes);
      if (header.id == seek_head_id) read_seek_head(content);
      if (header.id == segment_info_id) tracks_.read_info(content);
      if (header.id == track_list_id) tracks_.read_tracks(content);
    }
    advance(bytes);
  }

  void read_seek_head(std::string_view content) {
    while (const std::optional<std::string_view> seek = take_element(content, seek_id)) {
      if (number_in(*seek, seek_target_id) == cues_id)
        cues_ = segment_begin_.value_or(0) + number_in(*seek, seek_position_id);
    }
  }

  void begin_cluster(const EbmlHeader& header) {
    if (is_in_cluster_) fail(Condition::corrupt, "two clusters overlap at byte {}", offset());
    if (!first_cluster_) first_cluster_ = offset();
    if (header.size) cluster_end_ = end_of(header);
    cluster_begin_ = offset();
    is_in_cluster_ = true;
    advance(header.bytes);
  }

  void end_cluster() {
    if (stated_crc_ && stated_crc_ != crc_)
      fail(Condition::corrupt, "the cluster at byte {} does not match its checksum",
           cluster_begin_);
    stated_crc_.reset();
    cluster_end_.reset();
    is_in_cluster_ = false;
  }

  void read_in_cluster(const EbmlHeader& header, std::uint64_t end) {
    const std::string_view start =
        peek(std::min<std::uint64_t>(end - offset(), element_head_bytes)).substr(header.bytes);
    const auto number = [&] { return big_endian<std::uint64_t>(start); };
    if (header.id == element_crc_id && start.size() == 4 && !stated_crc_ &&
        offset() <= cluster_begin_ + EbmlHeader::max_bytes) {
      stated_crc_ = load<std::uint32_t>(start.data());
      crc_ = 0;
      return advance(end - offset());
    }
    packet_kind_ = PacketKind::any;
    if (header.id == cluster_time_id) cluster_time_ = number();
    if (header.id == block_duration_id) tracks_.set_block_ticks(number());
    if (header.id == discard_padding_id) tracks_.discard_nanoseconds(number());
    if (header.id == simple_block_id || header.id == group_block_id) {
      const auto [kind, header_bytes] = tracks_.add_block(start, cluster_time_);
      packet_kind_ = kind;
      packet_begin_ = offset() + header.bytes + header_bytes;
    }
    // The children of a group are read as if they were the cluster's.
    content_end_ = header.id == block_group_id ? offset() + header.bytes : end;
  }

  void pass_content() {
    const std::string_view piece = peek(content_end_ - offset());
    if (stated_crc_) {
      crc_ =
          crc32_gzip_refl(crc_, reinterpret_cast<const unsigned char*>(piece.data()), piece.size());
    } else if (packet_kind_ != PacketKind::any) {
      zeros_.add(offset(), piece);
    }
    advance(piece.size());
    if (offset() < content_end_ || packet_kind_ == PacketKind::any) return;
    zeros_.close();
    if (!zeros_.check(packet_begin_, content_end_, packet_kind_))
      warn(fmt::format("the packet at byte {} ends in zeros, which may be padding", packet_begin_));
    zeros_.clear();
  }

  std::optional<std::uint64_t> segment_begin_;
  std::optional<std::uint64_t> segment_end_;
  std::optional<std::uint64_t> first_cluster_;
  std::optional<std::uint64_t> cues_;
  MatroskaTracks tracks_;

  // Of the current cluster.
  bool is_in_cluster_ = false;
  std::uint64_t cluster_begin_ = 0;
  std::optional<std::uint64_t> cluster_end_;
  std::uint64_t cluster_time_ = 0;
  std::optional<std::uint32_t> stated_crc_;
  std::uint32_t crc_ = 0;

  // Of the current element in it.
  std::uint64_t content_end_ = 0;
  std::uint64_t packet_begin_ = 0;
  PacketKind packet_kind_ = PacketKind::any;
  ZeroRuns zeros_;
};

}  // namespace

std::unique_ptr<FramingWalker> walk_matroska(const WalkCursor& start) {
  return std::make_unique<MatroskaWalker>(start);
}

}  // namespace shard::recording
