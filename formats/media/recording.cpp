// Recognises a recording's format, and drives its FramingWalker over the pieces of the file.
#include "formats/media/recording.h"

#include <array>
#include <utility>

#include "formats/common/text.h"
#include "formats/media/walker.h"

namespace shard::recording {
namespace {

/// The name of a format that decoders read, but that has no walker here. Empty for any other.
std::string_view unwalked_format(std::string_view head) {
  using namespace std::string_view_literals;
  constexpr std::array<std::pair<std::string_view, std::string_view>, 17> signatures{{
      {"NIST_1A", "NIST SPHERE"},
      {".snd", "Sun AU"},
      {"caff", "CAF"},
      {"#!AMR", "AMR"},
      {"riff", "Wave64"},
      {"wvpk", "WavPack"},
      {"MAC ", "Monkey's Audio"},
      {"ADIF", "ADIF"},
      {"\x0b\x77", "AC-3"},
      {"FLV\x01", "FLV"},
      {".RMF", "RealMedia"},
      {"DKIF", "IVF"},
      {"YUV4MPEG2", "Y4M"},
      {"\x30\x26\xb2\x75", "ASF"},
      {"\0\0\x01\xba"sv, "MPEG-PS"},
      {"\0\0\x01\xb3"sv, "MPEG video"},
      {"\0\0\0\x01"sv, "a raw video stream"},
  }};
  for (const auto& [signature, name] : signatures) {
    if (head.starts_with(signature)) return name;
  }
  constexpr std::size_t packet_bytes = 188;
  const bool is_transport_stream = head.size() > 2 * packet_bytes && head[0] == 'G' &&
                                   head[packet_bytes] == 'G' && head[2 * packet_bytes] == 'G';
  return is_transport_stream ? "MPEG-TS" : "";
}

class FormatSniffer final : public FramingWalker {
 public:
  using FramingWalker::FramingWalker;

  void step() override {
    constexpr std::size_t head_bytes = 512;
    if (!has(head_bytes)) return;
    const std::string_view head = peek(head_bytes);
    if (const std::uint64_t tag_bytes = id3_tag_bytes(head); tag_bytes > 0) {
      advance(tag_bytes);
    } else {
      successor = choose(head);
    }
  }

  void finish() override { fail(Condition::truncated, "it ends with its ID3 tag"); }

 private:
  [[nodiscard]] std::unique_ptr<FramingWalker> choose(std::string_view head) const {
    constexpr std::array first_boxes{"ftyp", "moov", "mdat", "free", "skip",
                                     "wide", "pnot", "styp", "moof", "sidx"};
    if (head.starts_with("fLaC")) return walk_flac(cursor);
    if (head.starts_with("OggS")) return walk_ogg(cursor);
    if (head.starts_with("\x1a\x45\xdf\xa3")) return walk_matroska(cursor);
    if (is_one_of(head.substr(0, 4), std::array{"RIFF", "RIFX", "RF64", "BW64", "FORM"}))
      return walk_wave(cursor);
    if (head.size() >= 8 && is_one_of(head.substr(4, 4), first_boxes)) return walk_mp4(cursor);
    if (const std::string_view name = unwalked_format(head); !name.empty())
      fail(Condition::unchecked, "it is {}", name);
    return walk_mpeg_audio(cursor);
  }
};

}  // namespace

RecordingChecker::RecordingChecker(std::uint64_t file_bytes)
    : walker_(std::make_unique<FormatSniffer>(WalkCursor{file_bytes})),
      verdict_{Condition::truncated, "it could not be read to its end"} {}

RecordingChecker::RecordingChecker(RecordingChecker&&) noexcept = default;
RecordingChecker& RecordingChecker::operator=(RecordingChecker&&) noexcept = default;
RecordingChecker::~RecordingChecker() = default;

void RecordingChecker::feed(std::string_view piece) try {
  if (!walker_) return;
  const WalkCursor& cursor = walker_->cursor;
  const std::uint64_t begin = std::exchange(fed_, fed_ + piece.size());
  if (held_.empty()) {
    if (cursor.offset >= fed_) return;
    piece.remove_prefix(cursor.offset - begin);
    held_ = piece.substr(walk(piece));
    return;
  }
  held_.reserve(cursor.wanted);
  held_ += piece;
  if (held_.size() >= cursor.wanted) held_.erase(0, walk(held_));
} catch (const FramingFault& fault) {
  verdict_ = {fault.condition, fault.what()};
  walker_.reset();
} catch (const FormatError&) {
  verdict_ = {Condition::corrupt, "one of its headers is incomplete"};
  walker_.reset();
}

std::size_t RecordingChecker::walk(std::string_view bytes) {
  walker_->cursor.bytes = bytes;
  while (true) {
    WalkCursor& cursor = walker_->cursor;
    if (cursor.is_done || cursor.offset == cursor.file_bytes) break;
    if (cursor.bytes.size() < cursor.wanted) return bytes.size() - cursor.bytes.size();
    cursor.wanted = 1;
    walker_->step();
    if (walker_->successor) walker_ = std::move(walker_->successor);
  }
  walker_->finish();
  verdict_ = std::move(walker_->verdict);
  walker_.reset();
  return bytes.size();
}

}  // namespace shard::recording
