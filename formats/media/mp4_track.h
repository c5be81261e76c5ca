// Mp4Track: one track of an MP4, with its packets from the sample tables and from fragments.
#pragma once

#include <shard/media.h>

#include <functional>

#include "formats/media/mp4_boxes.h"
#include "formats/media/zero_runs.h"

namespace shard::recording {

/// Every call may throw FramingFault or FormatError.
class Mp4Track {
 public:
  /// Gets the offset and the size of a packet.
  using PacketVisitor = std::function<void(std::uint64_t, std::uint64_t)>;

  /// `trak` must outlive the track. `movie_scale` is the movie's ticks in a second.
  Mp4Track(std::string_view trak, std::uint32_t movie_scale);

  /// Visits the packets that the `moov` box lists.
  void visit_packets(const PacketVisitor& visit) const;
  /// Takes the content of the `trex` box, which has the defaults for fragments.
  void set_defaults(std::string_view trex);
  /// Counts and visits the packets of a `traf` box. `base` is where its data begins by default.
  /// Returns where the data ends.
  std::uint64_t add_fragment(std::string_view traf, std::uint64_t moof_offset, std::uint64_t base,
                             const PacketVisitor& visit);
  /// Fills in this track's part of `info`, unless an earlier track of its kind has.
  void describe(MediaInfo& info) const;

  [[nodiscard]] std::uint32_t id() const { return id_; }
  [[nodiscard]] PacketKind packet_kind() const { return packet_kind_; }
  [[nodiscard]] bool is_audio_or_video() const { return handler_ == "soun" || handler_ == "vide"; }
  /// Whether its packets are in another file, which is never opened.
  [[nodiscard]] bool is_external() const { return is_external_; }

 private:
  struct PacketDefaults {
    std::uint32_t ticks = 0;
    std::uint32_t bytes = 0;
  };
  /// A span of the track's ticks that the edit list shows.
  struct ShownSpan {
    double begin = 0;
    double end = 0;
  };

  void read_description(std::string_view header);
  void read_audio_format(std::string_view entry);
  void read_edits(std::string_view list, std::uint32_t movie_scale);
  std::uint64_t add_run(std::string_view trun, std::uint64_t base, std::uint64_t next,
                        PacketDefaults defaults, const PacketVisitor& visit);
  [[nodiscard]] std::uint64_t count_shown_frames() const;
  [[nodiscard]] double shown_seconds() const;

  std::string_view tables_;
  std::string_view handler_;
  std::uint32_t id_ = 0;
  std::uint32_t scale_ = 0;
  PacketKind packet_kind_ = PacketKind::any;
  bool is_external_ = false;
  MediaInfo format_;
  std::vector<ShownSpan> edits_;
  PacketDefaults defaults_;
  std::uint64_t packets_ = 0;
  std::uint64_t ticks_ = 0;
  bool has_fragments_ = false;
};

}  // namespace shard::recording
