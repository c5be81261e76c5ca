// The ShardParser for a tar without an index: follows the headers, and groups members into samples.
#include <fmt/format.h>

#include <set>
#include <utility>

#include "formats/common/crc32c.h"
#include "formats/webdataset/names.h"
#include "reader/scan/shard_parser.h"

namespace shard {
namespace {

struct TarFaultReport {
  const char* code;
  const char* message;
  bool damages_sample = false;  ///< The sample that was being read.
  Severity severity = Severity::error;
};

TarFaultReport explain(tar::Fault fault) {
  switch (fault) {
    case tar::Fault::bad_header:
      return {"bad_header",
              "a header in or after this sample is damaged, and readers stop at it, some in "
              "silence; restore the shard from a copy",
              true};
    case tar::Fault::long_extension:
      return {"bad_header",
              "a pax header or long name is past the limit of 16 MiB; write the shard anew", true};
    case tar::Fault::bad_padding:
      return {"bad_padding", "a member's padding is not all zeros; restore the shard from a copy",
              true};
    case tar::Fault::cut_in_header:
      return {"truncated", "the shard is cut inside a header; restore it from a copy", true};
    case tar::Fault::cut_in_data:
      return {"truncated", "the shard is cut inside a member; restore it from a copy", true};
    case tar::Fault::cut_at_member:
      return {"truncated",
              "the shard lacks its end marker, so it is cut and readers lose the rest in silence; "
              "restore it from a copy"};
    case tar::Fault::early_end:
      return {"concatenated",
              "members follow an end marker, where readers stop in silence: tars were joined, or a "
              "stretch was zeroed. Keep joined tars apart, or restore the shard from a copy"};
    case tar::Fault::trailing_data:
      return {"trailing_data",
              "data follows the end marker, where readers stop; a header may have been zeroed. "
              "Compare the shard with its origin"};
    case tar::Fault::zeroed_tail:
      return {"zeroed_tail",
              "the shard ends in more zeros than padding explains, so its tail is lost; restore it "
              "from a copy",
              true};
    case tar::Fault::long_padding:
      break;
  }
  return {"long_padding",
          "the shard ends in more zeros than usual: padding from tar -b, or a lost tail. "
          "Compare its sample count with its origin",
          false, Severity::warning};
}

class TarParser final : public ShardParser, private tar::Visitor {
 public:
  using ShardParser::ShardParser;

  void feed(Bytes bytes) override {
    unchecksummed_ = bytes;
    result_.bytes += bytes.size();
    scanner_.feed(bytes);
    checksum_up_to(result_.bytes);
  }

  ParseResult finish() override {
    scanner_.finish();
    if (scanner_.ends_in_global_header() && consumer_.on_trailing_global_header)
      consumer_.on_trailing_global_header();
    end_sample();
    if (!has_members_ && first_header_bad_) {
      add_error(
          "not_a_tar", shard_.at(0),
          "it is no tar, TFRecord, MDS or Parquet file; check that this is the file you meant");
    } else if (result_.intact + result_.damaged == 0 && !has_faults_) {
      add_error("empty_shard", shard_.at(),
                "it holds no samples, which some readers fail on; remove it");
    }
    result_.crc = crc_.whole();
    return result_;
  }

 private:
  /// Extends the checksum up to an offset within the bytes being fed.
  void checksum_up_to(std::uint64_t offset) {
    if (shard_.recorded == nullptr && !consumer_.wants_checksums) return;
    const std::size_t left = result_.bytes - offset;
    crc_.update(unchecksummed_.first(unchecksummed_.size() - left));
    unchecksummed_ = unchecksummed_.last(left);
  }

  /// The checksum of the bytes since the last call.
  std::uint32_t end_part(std::uint64_t offset) {
    if (!consumer_.wants_checksums) return 0;
    checksum_up_to(offset);
    const std::uint32_t crc = crc_.part();
    crc_.begin_part();
    return crc;
  }

  void on_member(const tar::TarEntry& member) override {
    if (!std::exchange(has_members_, true) && first_header_bad_) report(tar::Fault::bad_header, 0);
    in_sample_member_ = false;
    if (consumer_.on_header) consumer_.on_header(member);
    if (member.type == tar::MemberType::folder) return;
    std::optional<wds::MemberName> name = wds::split_member_name(member.path);
    if (member.type == tar::MemberType::link) {
      add_error("link", shard_.at(member.header_offset, name ? name->key : ""),
                fmt::format("{} is a link, which readers pass over in silence; make the tar "
                            "with --dereference --hard-dereference, or use `shardpack pack`",
                            member.path));
      if (name && consumer_.on_damaged) add_unusable_member(member, std::move(*name));
    } else if (member.is_sparse && consumer_.wants_checksums) {  // the caller will copy or index it
      add_error(
          "sparse_member", shard_.at(member.header_offset, name ? name->key : ""),
          fmt::format("{} is stored sparse, so its stored bytes are not its content; make the tar "
                      "without --sparse, or use `shardpack pack`",
                      member.path));
      if (name) add_unusable_member(member, std::move(*name));
    } else if (!name || member.type != tar::MemberType::file) {
      findings_.add(Severity::warning, "ignored_member", shard_.at(member.header_offset),
                    fmt::format("{} is not a regular file named KEY.FIELD, so some readers pass "
                                "over it and others make it a sample; leave it out",
                                member.path));
    } else {
      add_member(member, std::move(*name));
    }
  }

  void add_unusable_member(const tar::TarEntry& member, wds::MemberName name) {
    add_member(member, std::move(name));
    sample_damaged_ = true;
    salvage_ = Salvage::nothing;
  }

  void add_member(const tar::TarEntry& member, wds::MemberName name) {
    if (members_.empty() || name.key != key_) {
      end_sample();
      key_ = name.key;
      sample_offset_ = member.header_offset;
      if (follows_damage_) salvage_ = Salvage::perhaps;
    }
    follows_damage_ = false;
    const auto [field, is_new] = fields_.insert(std::move(name.field));
    if (!is_new) {
      add_error("duplicate_field", shard_.at(member.header_offset, key_),
                fmt::format("the sample has the field {} twice, so readers fail or keep only "
                            "one; give the files different stems",
                            *field));
      sample_damaged_ = true;
      salvage_ = Salvage::nothing;
      return;
    }
    members_.push_back({*field,
                        {.offset = member.data_offset,
                         .size = member.size,
                         .header_crc = end_part(member.data_offset)}});
    in_sample_member_ = true;
    keeps_payload_ = consumer_.wants_payload && consumer_.wants_payload(members_.back());
  }

  void on_data(Bytes piece) override {
    if (!in_sample_member_ || piece.empty()) return;
    ends_in_zero_ = piece.back() == std::byte{0};
    if (keeps_payload_) members_.back().payload += as_text(piece);
  }

  void on_member_end() override {
    if (!std::exchange(in_sample_member_, false)) return;
    Extent& extent = members_.back().extent;
    extent.crc = end_part(extent.offset + extent.size);
  }

  void on_fault(tar::Fault fault, std::uint64_t offset) override {
    has_faults_ = true;
    // Whether a bad first block is a damaged tar or some other file shows only later.
    first_header_bad_ = first_header_bad_ || (fault == tar::Fault::bad_header && offset == 0);
    if (has_members_ || !first_header_bad_) report(fault, offset);
  }

  void report(tar::Fault fault, std::uint64_t offset) {
    const auto [code, text, damages_sample, severity] = explain(fault);
    findings_.add(severity, code, shard_.at(offset, key_), text);
    if (damages_sample && !members_.empty()) sample_damaged_ = true;
    if (fault != tar::Fault::long_padding) note_damage(fault);
    if (fault == tar::Fault::early_end) end_sample();
  }

  /// Damage to a header may have begun in the payload before it. Zeros would then show at the end
  /// of that payload, and other bytes in its padding.
  void note_damage(tar::Fault fault) {
    follows_damage_ = true;
    if (members_.empty() || salvage_ == Salvage::nothing) return;
    const bool is_cut = fault == tar::Fault::cut_at_member || fault == tar::Fault::cut_in_header;
    const bool has_padding = members_.back().extent.size % tar::block_bytes != 0;
    const bool is_hit = fault == tar::Fault::bad_padding || in_sample_member_ ||
                        (!is_cut && (ends_in_zero_ || !has_padding));
    salvage_ = is_hit ? Salvage::nothing : Salvage::perhaps;
  }

  void end_sample() {
    if (members_.empty()) return;
    ++(sample_damaged_ ? result_.damaged : result_.intact);
    const Extent& last = members_.back().extent;
    const ScannedSample sample{key_, sample_offset_, last.offset + tar::padded(last.size),
                               members_};
    if (salvage_ != Salvage::payloads && consumer_.on_damaged) {
      consumer_.on_damaged(sample, salvage_);
    } else if (!sample_damaged_ && consumer_.take) {
      consumer_.take(sample);
    }
    salvage_ = Salvage::payloads;
    members_.clear();
    fields_.clear();
    sample_damaged_ = false;
  }

  tar::Scanner scanner_{*this};
  SegmentedCrc crc_;
  Bytes unchecksummed_;
  bool has_members_ = false;
  bool first_header_bad_ = false;

  std::string key_;
  std::uint64_t sample_offset_ = 0;
  std::set<std::string> fields_;  ///< `members_` has views of these.
  bool in_sample_member_ = false;
  bool keeps_payload_ = false;
  bool sample_damaged_ = false;
  Salvage salvage_ = Salvage::payloads;
  bool follows_damage_ = false;
  bool ends_in_zero_ = false;
};

}  // namespace

std::unique_ptr<ShardParser> make_tar_parser(const ParseContext& context) {
  return std::make_unique<TarParser>(context);
}

}  // namespace shard
