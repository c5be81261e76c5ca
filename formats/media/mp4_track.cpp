// Reads a track's description, its edit list, its sample tables and its runs in fragments.
#include "formats/media/mp4_track.h"

#include <array>
#include <cmath>

#include "formats/common/text.h"
#include "formats/media/walker.h"

namespace shard::recording {
namespace {

/// A longer edit list is ignored, since each edit is compared with each frame.
constexpr std::uint32_t max_edits = 32;

PacketKind packet_kind_of(std::string_view codec) {
  if (is_one_of(codec, std::array{"avc1", "avc3", "hvc1", "hev1"})) return PacketKind::nal_units;
  constexpr std::array compressed{"mp4v", "vp09", "av01", "s263", "jpeg", "mp4a",
                                  "Opus", "fLaC", "ac-3", "ec-3", ".mp3"};
  return is_one_of(codec, compressed) ? PacketKind::compressed : PacketKind::any;
}

/// Reads the entries of a table that begins with a version and a count. A missing box has none.
BoxReader entries_of(std::string_view box, std::uint64_t entry_bytes) {
  if (box.empty()) return BoxReader("");
  BoxReader reader(box);
  reader.u32();
  const std::uint64_t count = reader.u32();
  return BoxReader(reader.take(count * entry_bytes));
}

/// Gives the value of each sample in turn, from entries of a count and a value. Then gives 0.
class RunLengthTable {
 public:
  explicit RunLengthTable(std::string_view box) : entries_(entries_of(box, 8)) {}

  std::uint32_t next() {
    while (left_ == 0) {
      if (entries_.empty()) return 0;
      left_ = entries_.u32();
      value_ = entries_.u32();
    }
    --left_;
    return value_;
  }

 private:
  BoxReader entries_;
  std::uint32_t left_ = 0;
  std::uint32_t value_ = 0;
};

/// The sizes of the packets, from `stsz`.
struct PacketSizes {
  explicit PacketSizes(std::string_view box) {
    if (box.empty()) return;
    BoxReader reader(box);
    reader.u32();
    common = reader.u32();
    count = reader.u32();
    if (common == 0) each = BoxReader(reader.take(4 * count));
  }

  std::uint32_t common = 0;  ///< 0 if they differ.
  std::uint64_t count = 0;
  BoxReader each{""};
};

/// The channels in AAC's own configuration, or 0. Many writers put 2 in every sample entry.
std::uint32_t aac_channels(std::string_view esds) try {
  BoxReader reader(esds);
  reader.u32();
  const auto enter = [&](std::uint8_t tag) {
    const bool is_expected = reader.get<std::uint8_t>() == tag;
    while (reader.get<std::uint8_t>() >= 0x80) {
    }
    return is_expected;
  };
  constexpr char mpeg4_audio = 0x40;
  if (!enter(3) || reader.take(3).back() != 0) return 0;
  if (!enter(4) || reader.take(13).front() != mpeg4_audio || !enter(5)) return 0;
  const std::uint32_t config = big_endian(reader.take(2));
  const std::uint32_t layout = (config >> 3) & 15;
  // Other profiles than the low-complexity one may make two channels of one.
  return config >> 11 == 2 && ((config >> 7) & 15) != 15 && layout < 7 ? layout : 0;
} catch (const FormatError&) {
  return 0;
}

}  // namespace

Mp4Track::Mp4Track(std::string_view trak, std::uint32_t movie_scale)
    : tables_(find_box(trak, "mdia", "minf", "stbl")),
      handler_(BoxReader(find_box(trak, "mdia", "hdlr")).take(12).substr(8)) {
  BoxReader header(find_box(trak, "tkhd"));
  const bool is_long = header.has_long_times();
  header.take(is_long ? 16 : 8);
  id_ = header.u32();
  if (!is_audio_or_video()) return;
  BoxReader media(find_box(trak, "mdia", "mdhd"));
  media.take(media.has_long_times() ? 16 : 8);
  scale_ = media.u32();
  if (scale_ == 0) fail(Condition::corrupt, "track {} has no time scale", id_);

  header.take(is_long ? 28 : 24);
  read_description(header.rest());
  read_edits(find_box(trak, "edts", "elst"), movie_scale);
  const std::string_view references = find_box(trak, "mdia", "minf", "dinf", "dref");
  is_external_ = references.size() >= 20 && (references[19] & 1) == 0 &&
                 big_endian(references.substr(8, 4)) > 12;
  if (!find_box(tables_, "stz2").empty()) fail(Condition::unchecked, "it has compact sample sizes");
  packets_ = PacketSizes(find_box(tables_, "stsz")).count;
  for (BoxReader times = entries_of(find_box(tables_, "stts"), 8); !times.empty();) {
    const std::uint64_t count = times.u32();
    // Some writers leave a negative duration, which decoders ignore.
    if (const std::uint32_t ticks = times.u32(); ticks >> 31 == 0) ticks_ += count * ticks;
  }
}

/// `header` is the rest of `tkhd`, from its matrix on.
void Mp4Track::read_description(std::string_view header) {
  BoxReader descriptions(find_box(tables_, "stsd"));
  descriptions.take(8);
  const std::string_view codec = BoxReader(descriptions).take(8).substr(4);
  const std::string_view entry = find_box(descriptions.rest(), codec);
  packet_kind_ = packet_kind_of(codec);
  if (handler_ == "soun") return read_audio_format(entry);
  const std::string_view size = BoxReader(entry).take(28).substr(24);
  format_.width = big_endian(size.substr(0, 2));
  format_.height = big_endian(size.substr(2));
  BoxReader matrix(header);
  if (matrix.u32() == 0 && matrix.u32() != 0) std::swap(format_.width, format_.height);
}

void Mp4Track::read_audio_format(std::string_view entry) {
  BoxReader reader(entry);
  const std::string_view fixed = reader.take(28);
  const std::uint32_t version = big_endian(fixed.substr(8, 2));
  format_.channels = big_endian(fixed.substr(16, 2));
  format_.sample_rate = big_endian(fixed.substr(24, 2));
  if (version == 2) format_.channels = big_endian(reader.take(16).substr(12));
  // The entry has only 16 bits for the rate.
  const bool overflows = scale_ > 0xFFFF && scale_ % 8000 == 0 && scale_ <= 384'000;
  if (version == 2 || format_.sample_rate <= 1 || overflows) format_.sample_rate = scale_;
  const std::uint32_t channels = version == 0 ? aac_channels(find_box(reader.rest(), "esds")) : 0;
  if (channels > 0) format_.channels = channels;
}

void Mp4Track::read_edits(std::string_view list, std::uint32_t movie_scale) {
  if (list.empty() || movie_scale == 0) return;
  BoxReader reader(list);
  const bool is_long = reader.has_long_times();
  const std::uint32_t count = reader.u32();
  for (std::uint32_t i = 0; count <= max_edits && i < count && !reader.empty(); ++i) {
    const double ticks = static_cast<double>(reader.number(is_long)) * scale_ / movie_scale;
    const std::uint64_t start = reader.number(is_long);
    reader.u32();
    if (start >> (is_long ? 63 : 31) != 0) continue;  // a pause
    const auto begin = static_cast<double>(start);
    edits_.push_back({begin, ticks > 0 ? begin + ticks : HUGE_VAL});
  }
}

void Mp4Track::visit_packets(const PacketVisitor& visit) const {
  PacketSizes sizes(find_box(tables_, "stsz"));
  const std::string_view long_offsets = find_box(tables_, "co64");
  const bool is_long = !long_offsets.empty();
  BoxReader offsets =
      entries_of(is_long ? long_offsets : find_box(tables_, "stco"), is_long ? 8 : 4);
  BoxReader layouts = entries_of(find_box(tables_, "stsc"), 12);
  std::uint64_t in_chunk = 0;
  for (std::uint32_t chunk = 1; sizes.count > 0 && !offsets.empty(); ++chunk) {
    while (!layouts.empty() && BoxReader(layouts).u32() <= chunk)
      in_chunk = big_endian(layouts.take(12).substr(4, 4));
    std::uint64_t offset = offsets.number(is_long);
    const std::uint64_t count = std::min(in_chunk, sizes.count);
    sizes.count -= count;
    // QuickTime gives the size 1 to samples of sound, even if they are compressed to less.
    if (sizes.common > 0) visit(offset, sizes.common == 1 ? 1 : count * sizes.common);
    for (std::uint64_t i = 0; sizes.common == 0 && i < count; ++i) {
      const std::uint32_t size = sizes.each.u32();
      visit(offset, size);
      offset += size;
    }
  }
  if (sizes.count > 0 && sizes.common == 0)
    fail(Condition::corrupt, "{} packets of track {} are in no chunk", sizes.count, id_);
}

void Mp4Track::set_defaults(std::string_view trex) {
  BoxReader reader(trex);
  reader.take(12);
  defaults_ = {reader.u32(), reader.u32()};
}

std::uint64_t Mp4Track::add_fragment(std::string_view traf, std::uint64_t moof_offset,
                                     std::uint64_t base, const PacketVisitor& visit) {
  BoxReader header(find_box(traf, "tfhd"));
  const std::uint32_t flags = header.u32();
  header.u32();
  PacketDefaults defaults = defaults_;
  if ((flags & 0x20000) != 0) base = moof_offset;
  if ((flags & 1) != 0) base = header.number(true);
  if ((flags & 2) != 0) header.u32();
  if ((flags & 8) != 0) defaults.ticks = header.u32();
  if ((flags & 0x10) != 0) defaults.bytes = header.u32();
  has_fragments_ = true;
  std::uint64_t next = base;
  for_each_box(traf, [&](std::string_view type, std::string_view content) {
    if (type == "trun") next = add_run(content, base, next, defaults, visit);
  });
  return next;
}

std::uint64_t Mp4Track::add_run(std::string_view trun, std::uint64_t base, std::uint64_t next,
                                PacketDefaults defaults, const PacketVisitor& visit) {
  BoxReader reader(trun);
  const std::uint32_t flags = reader.u32();
  const std::uint64_t count = reader.u32();
  if ((flags & 1) != 0)
    next = base + static_cast<std::uint64_t>(std::int64_t{static_cast<std::int32_t>(reader.u32())});
  if ((flags & 4) != 0) reader.u32();
  packets_ += count;
  if ((flags & 0xF00) == 0) {
    ticks_ += count * defaults.ticks;
    visit(next, count * defaults.bytes);
    return next + (count * defaults.bytes);
  }
  for (std::uint64_t i = 0; i < count; ++i) {
    ticks_ += (flags & 0x100) != 0 ? reader.u32() : defaults.ticks;
    const std::uint32_t size = (flags & 0x200) != 0 ? reader.u32() : defaults.bytes;
    reader.take(4 * static_cast<std::uint64_t>(std::popcount(flags & 0xC00)));
    visit(next, size);
    next += size;
  }
  return next;
}

std::uint64_t Mp4Track::count_shown_frames() const {
  // With one size for all, a few bytes could claim billions of frames.
  if (edits_.empty() || has_fragments_ || PacketSizes(find_box(tables_, "stsz")).common > 0)
    return packets_;
  RunLengthTable durations(find_box(tables_, "stts"));
  RunLengthTable delays(find_box(tables_, "ctts"));
  std::uint64_t shown = 0;
  double decoded_at = 0;
  for (std::uint64_t i = 0; i < packets_; ++i) {
    const double time = decoded_at + static_cast<std::int32_t>(delays.next());
    for (const auto& [begin, end] : edits_) shown += time >= begin && time < end ? 1 : 0;
    decoded_at += durations.next();
  }
  return shown;
}

double Mp4Track::shown_seconds() const {
  const auto all = static_cast<double>(ticks_);
  // The first frame of a video may be shown later than it is decoded, and so may the last.
  const double delay =
      handler_ == "vide"
          ? static_cast<std::int32_t>(RunLengthTable(find_box(tables_, "ctts")).next())
          : 0;
  if (edits_.empty()) return all / scale_;
  if (has_fragments_)
    return std::max(all - (handler_ == "vide" ? 0 : edits_[0].begin), 0.0) / scale_;
  double ticks = 0;
  for (const auto& [begin, end] : edits_)
    ticks += std::max(std::min(end, all + delay) - begin, 0.0);
  return ticks / scale_;
}

void Mp4Track::describe(MediaInfo& info) const {
  const bool is_audio = handler_ == "soun";
  if (!is_audio_or_video() || (is_audio ? info.audio_samples : info.frames) > 0) return;
  const double seconds = shown_seconds();
  info.duration = std::max(info.duration, seconds);
  if (is_audio) {
    info.sample_rate = format_.sample_rate;
    info.channels = format_.channels;
    info.audio_samples = to_count(seconds * format_.sample_rate);
  } else {
    info.frames = count_shown_frames();
    info.width = format_.width;
    info.height = format_.height;
  }
}

}  // namespace shard::recording
