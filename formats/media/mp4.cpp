// Walks the top-level boxes of MP4 and QuickTime, and checks that each packet is in the file.
#include "formats/media/mp4_track.h"
#include "formats/media/walker.h"

namespace shard::recording {
namespace {

class Mp4Walker final : public FramingWalker {
 public:
  using FramingWalker::FramingWalker;

  void step() override {
    if (offset() < data_end_) {
      const std::string_view piece = peek(data_end_ - offset());
      zeros_.add(offset(), piece);
      return advance(piece.size());
    }
    if (!has(BoxHeader::max_bytes)) return;
    const std::optional<BoxHeader> box = BoxHeader::parse(peek(BoxHeader::max_bytes), left());
    if (!box) return end_at_junk();
    if (box->type == "mdat") {
      if (box->box_bytes > left()) missing_bytes_ = box->box_bytes - left();
      data_end_ = offset() + std::min(box->box_bytes, left());
      advance(box->bytes);
    } else if (box->type == "moov" || box->type == "moof" || box->type == "sidx") {
      read_whole(*box);
    } else {
      advance(box->box_bytes);
    }
  }

  void finish() override {
    if (!movie_) {
      fail(missing_bytes_ > 0 || left() < BoxHeader::max_bytes ? Condition::truncated
                                                               : Condition::corrupt,
           "it has no moov box, which lists the packets");
    }
    check_packets();
    if (missing_bytes_ > 0)
      warn(fmt::format("its mdat box lacks {} bytes, which no track uses", missing_bytes_));
    if (std::ranges::none_of(tracks_, &Mp4Track::is_audio_or_video))
      warn("it has no audio or video track", Condition::no_content);
    MediaInfo info;
    for (const Mp4Track& track : tracks_) track.describe(info);
    report(info);
  }

 private:
  /// Cameras append data of their own. Between fragments, it hides those that follow.
  void end_at_junk() {
    if (!fragment_.empty() && left() < 8)
      fail(Condition::truncated, "it ends within the box at byte {}", offset());
    if (!fragment_.empty())
      warn(fmt::format("its last {} bytes are neither a fragment nor another box", left()));
    stop();
  }

  void read_whole(const BoxHeader& box) {
    if (box.box_bytes > left())
      fail(Condition::truncated, "it ends within its {} box at byte {}", box.type, offset());
    if (box.box_bytes > max_header_bytes) {
      fail(Condition::unchecked, "its {} box is larger than the limit of {} MiB", box.type,
           max_header_bytes >> 20);
    }
    if (!has(box.box_bytes)) return;
    const std::string_view content = peek(box.box_bytes).substr(box.bytes);
    if (box.type == "sidx") {
      check_segment_index(content, left() - box.box_bytes);
    } else if (box.type == "moof") {
      check_packets();
      fragment_ = content;
      fragment_offset_ = offset();
    } else if (!movie_) {
      read_movie(movie_.emplace(content));
    }
    advance(box.box_bytes);
  }

  /// Only this box shows that a fragmented file was cut between two fragments.
  static void check_segment_index(std::string_view content, std::uint64_t bytes_after) {
    BoxReader reader(content);
    const bool is_long = reader.has_long_times();
    reader.take(is_long ? 16 : 12);
    std::uint64_t indexed = reader.number(is_long);
    for (std::uint32_t count = reader.u32() & 0xFFFF; count > 0; --count)
      indexed += big_endian(reader.take(12).substr(0, 4)) & 0x7FFF'FFFF;
    if (indexed > bytes_after)
      fail(Condition::truncated, "{} bytes of its fragments are missing", indexed - bytes_after);
  }

  void read_movie(std::string_view movie) {
    if (!find_box(movie, "cmov").empty()) fail(Condition::unchecked, "its moov box is compressed");
    BoxReader header(find_box(movie, "mvhd"));
    if (header.empty() && !movie.empty() && find_box(movie, "trak").empty() &&
        !BoxHeader::parse(movie, movie.size())) {
      fail(Condition::corrupt, "its moov box is invalid");
    }
    std::uint32_t scale = 0;
    if (!header.empty()) {
      header.take(header.has_long_times() ? 16 : 8);
      scale = header.u32();
    }
    for_each_box(movie, [&](std::string_view type, std::string_view content) {
      if (type != "trak") return;
      if (tracks_.size() == max_tracks)
        fail(Condition::unchecked, "it has more than {} tracks", max_tracks);
      if (tracks_.emplace_back(content, scale).is_external())
        warn("a track's data is in another file, which is not packed with it");
    });
    for_each_box(find_box(movie, "mvex"), [&](std::string_view type, std::string_view content) {
      if (Mp4Track* track = type == "trex" ? track_of(content) : nullptr)
        track->set_defaults(content);
    });
  }

  /// For a box whose first value is a track's id. Null if there is no such track.
  Mp4Track* track_of(std::string_view box) {
    const std::uint32_t id = big_endian(BoxReader(box).take(8).substr(4));
    const auto found = std::ranges::find(tracks_, id, &Mp4Track::id);
    return found == tracks_.end() ? nullptr : &*found;
  }

  /// Checks the packets of the last fragment, or else of the movie, now that their data has passed.
  void check_packets() {
    zeros_.close();
    if (fragment_.empty()) {
      for (const Mp4Track& track : tracks_) {
        if (track.is_audio_or_video()) track.visit_packets(checker_for(track));
      }
    }
    std::uint64_t base = fragment_offset_;
    for_each_box(fragment_, [&](std::string_view type, std::string_view content) {
      if (Mp4Track* track = type == "traf" ? track_of(find_box(content, "tfhd")) : nullptr)
        base = track->add_fragment(content, fragment_offset_, base, checker_for(*track));
    });
    zeros_.clear();
  }

  Mp4Track::PacketVisitor checker_for(const Mp4Track& track) {
    return [this, &track](std::uint64_t begin, std::uint64_t size) {
      if (track.is_external() || size == 0) return;
      if (begin > cursor.file_bytes || size > cursor.file_bytes - begin) {
        fail(Condition::truncated, "it has {} bytes, but a packet of track {} ends at byte {}",
             cursor.file_bytes, track.id(), begin + size);
      }
      // Packets may overlap only a little, or a small file could take long.
      if ((packet_bytes_ += size) / 4 > cursor.file_bytes) return;
      if (!zeros_.check(begin, begin + size, track.packet_kind()))
        warn(fmt::format("the packet at byte {} ends in zeros, which may be padding", begin));
    };
  }

  std::optional<std::string> movie_;  ///< The tracks point into it.
  std::vector<Mp4Track> tracks_;
  std::string fragment_;
  std::uint64_t fragment_offset_ = 0;
  std::uint64_t data_end_ = 0;
  std::uint64_t missing_bytes_ = 0;
  std::uint64_t packet_bytes_ = 0;
  ZeroRuns zeros_;
};

}  // namespace

std::unique_ptr<FramingWalker> walk_mp4(const WalkCursor& start) {
  return std::make_unique<Mp4Walker>(start);
}

}  // namespace shard::recording
