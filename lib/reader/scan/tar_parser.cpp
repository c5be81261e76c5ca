// The ShardParser for a tar without an index: follows the headers, and groups members into samples.
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "base/wording.h"
#include "formats/archive/junk.h"
#include "formats/archive/signature.h"
#include "formats/common/crc32c.h"
#include "formats/common/text.h"
#include "formats/compress/decompressor.h"
#include "formats/webdataset/names.h"
#include "reader/scan/shard_parser.h"
#include "reader/scan/tar_faults.h"

namespace shard {
namespace {

class TarParser final : public ShardParser, private tar::Visitor {
 public:
  using ShardParser::ShardParser;

  void feed(Bytes bytes) override {
    if (result_.bytes == 0 && shard_.recorded == nullptr) require_no_other_archive(bytes);
    unchecksummed_ = bytes;
    result_.bytes += bytes.size();
    scanner_.feed(bytes);
    checksum_up_to(result_.bytes);
  }

  ParseResult finish() override {
    scanner_.finish();
    settle_empty_file();
    report_junk();
    if (scanner_.ends_in_global_header() && consumer_.on_trailing_global_header)
      consumer_.on_trailing_global_header();
    end_sample();
    if (!has_members_ && first_header_bad_) {
      add_error("not_a_tar", shard_.at(0),
                "this file is not a tar, TFRecord, MDS or Parquet file. Check that this is the "
                "file you meant");
    } else if (result_.intact + result_.damaged == 0 && !has_faults_) {
      const char* text =
          "this shard contains no samples, and some readers fail on empty shards. Remove the shard";
      // img2dataset leaves such a tar where every download failed, and records that.
      if ((shard_.recorded != nullptr || shard_.external_count) && shard_.stated_samples() == 0) {
        findings_.add(Severity::note, "empty_shard", shard_.at(), text);
      } else {
        add_error("empty_shard", shard_.at(), text);
      }
    }
    result_.crc = crc_.whole();
    return result_;
  }

 private:
  static constexpr std::size_t max_kept_fields = 64;

  /// An empty file, held until the next member shows whether it is a folder.
  struct EmptyFile {
    tar::TarEntry entry;
    std::uint32_t header_crc = 0;
  };

  /// Whether the caller copies or indexes the samples, and does not judge the tar.
  [[nodiscard]] bool takes_samples() const { return consumer_.wants_checksums; }

  void require_no_other_archive(Bytes start) const {
    const std::optional<ArchiveSignature> found = find_archive_signature(as_text(start));
    if (!found) return;
    throw Error(
        ErrorKind::usage, shard_.at(),
        fmt::format("this file is in the {} format, which is not supported for shards. {}",
                    found->name,
                    found->format == ArchiveFormat::unsupported
                        ? "Extract the file, and pass the folder to `shardpack pack`"
                        : "Use `shardpack pack` to make shards from the files in this archive"));
  }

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
    std::uint32_t crc = crc_.part();
    crc_.begin_part();
    if (unused_file_) {
      crc = crc32c_join(unused_file_->header_crc, crc, offset - unused_file_->entry.data_offset);
      unused_file_.reset();
    }
    return crc;
  }

  void on_member(const tar::TarEntry& member) override {
    if (!std::exchange(has_members_, true) && first_header_bad_) report(tar::Fault::bad_header, 0);
    settle_empty_file(member.path);
    in_sample_member_ = false;
    if (consumer_.on_header) consumer_.on_header(member);
    if (member.type == tar::MemberType::folder) return;
    std::optional<wds::MemberName> name = wds::split_member_name(member.path);
    if (has_junk(member.path) && !is_on_record(name)) {
      if (junk_files_++ == 0) first_junk_ = member;
      if (consumer_.on_junk) consumer_.on_junk(member.path);
    } else if (member.type == tar::MemberType::link) {
      add_unsupported(member, std::move(name), "link",
                      "is a link, and readers silently skip links. Create the tar with "
                      "--dereference --hard-dereference");
    } else if (member.is_sparse && takes_samples()) {
      add_unsupported(member, std::move(name), "sparse_member",
                      "is stored as a sparse file, so the stored bytes differ from the file's "
                      "content. Create the tar without --sparse");
    } else if (member.type == tar::MemberType::file && member.size == 0) {
      empty_file_ = EmptyFile{member, end_part(member.data_offset)};
    } else if (!name || member.type != tar::MemberType::file) {
      warn_of_ignored(member);
    } else {
      add_member(member, std::move(*name), end_part(member.data_offset));
    }
  }

  /// Whether a manifest counts a junk file as a member, as those of release 0.1.0 may.
  [[nodiscard]] bool is_on_record(const std::optional<wds::MemberName>& name) const {
    return shard_.recorded != nullptr && name &&
           (!shard_.manifest->is_adopted ||
            is_one_of(valid_utf8(name->field), shard_.manifest->fields));
  }

  void report_junk() {
    if (junk_files_ == 0) return;
    findings_.add(
        takes_samples() ? Severity::note : Severity::warning, "junk_members",
        shard_.at(first_junk_.header_offset),
        fmt::format(
            "ignored {} (first: {}). Other readers of this tar may treat junk files as samples{}",
            counted(junk_files_, "junk file"), first_junk_.path,
            takes_samples() ? "" : ". Run `shardpack convert` to write shards without junk files"));
  }

  void settle_empty_file(std::string_view next_path = {}) {
    if (!empty_file_) return;
    std::optional<EmptyFile> file = std::exchange(empty_file_, std::nullopt);
    const std::string& path = file->entry.path;
    const bool is_folder =
        next_path.starts_with(path) && next_path.substr(path.size()).starts_with('/');
    if (std::optional<wds::MemberName> name = wds::split_member_name(path); name && !is_folder) {
      add_member(file->entry, std::move(*name), file->header_crc);
      in_sample_member_ = false;
      return;
    }
    if (!is_folder) warn_of_ignored(file->entry);
    unused_file_ = std::move(file);
  }

  void warn_of_ignored(const tar::TarEntry& member) {
    findings_.add(Severity::warning, "ignored_member", shard_.at(member.header_offset),
                  fmt::format("{} is not a regular file named KEY.FIELD, so some readers skip it "
                              "and others treat it as a sample. Leave this member out of the tar",
                              member.path));
  }

  /// Reports a valid member that cannot be copied or indexed. Only repair continues, and it skips
  /// the member's sample.
  void add_unsupported(const tar::TarEntry& member, std::optional<wds::MemberName> name,
                       const char* code, std::string_view why) {
    const Location where = shard_.at(member.header_offset, name ? name->key : "");
    const std::string text = fmt::format("{} {}, or use `shardpack pack`", member.path, why);
    if (takes_samples() && !consumer_.on_damaged) throw Error(ErrorKind::usage, where, text);
    add_error(code, where, text);
    if (!name || !consumer_.on_damaged) return;
    add_member(member, std::move(*name), end_part(member.data_offset));
    sample_damaged_ = true;
    salvage_ = Salvage::nothing;
  }

  void add_member(const tar::TarEntry& member, wds::MemberName&& name, std::uint32_t header_crc) {
    if (members_.empty() || name.key != key_) {
      end_sample();
      assign_text(key_, name.key);
      sample_offset_ = member.header_offset;
      if (follows_damage_) salvage_ = Salvage::perhaps;
    }
    follows_damage_ = false;
    auto& [field, last_sample] = *fields_.try_emplace(std::move(name.field)).first;
    const std::uint64_t sample = result_.intact + result_.damaged + 1;
    if (std::exchange(last_sample, sample) == sample) {
      add_error("duplicate_field", shard_.at(member.header_offset, key_),
                fmt::format("the sample has the field {} twice, so readers fail or keep only one "
                            "of the two. Give the files different base names",
                            field));
      sample_damaged_ = true;
      salvage_ = Salvage::nothing;
      return;
    }
    ScannedMember& added = members_.emplace_back();
    added.field = field;
    added.extent = {.offset = member.data_offset, .size = member.size, .header_crc = header_crc};
    in_sample_member_ = true;
    payload_offset_ = 0;
    keeps_payload_ = consumer_.wants_payload && consumer_.wants_payload(members_.back());
  }

  void on_data(Bytes piece) override {
    if (!in_sample_member_ || piece.empty()) return;
    ends_in_zero_ = piece.back() == std::byte{0};
    if (keeps_payload_) members_.back().payload += as_text(piece);
    if (consumer_.on_piece) consumer_.on_piece(members_.back(), payload_offset_, as_text(piece));
    payload_offset_ += piece.size();
  }

  void on_member_end() override {
    if (!std::exchange(in_sample_member_, false)) return;
    Extent& extent = members_.back().extent;
    extent.crc = end_part(extent.offset + extent.size);
  }

  void on_fault(tar::Fault fault, std::uint64_t offset) override {
    settle_empty_file();
    if (shard_.recorded == nullptr && accepts(fault, offset)) return;
    has_faults_ = true;
    // Whether a bad first block is a damaged tar or some other file shows only later.
    first_header_bad_ = first_header_bad_ || (fault == tar::Fault::bad_header && offset == 0);
    if (has_members_ || !first_header_bad_) report(fault, offset);
  }

  /// Whether this caller accepts an unusual end of a foreign tar, because no member is lost.
  bool accepts(tar::Fault fault, std::uint64_t offset) {
    if (fault == tar::Fault::short_end) return takes_samples() || !scanner_.may_be_own_tar();
    if (fault != tar::Fault::appended_data || !takes_samples() || !has_members_) return false;
    findings_.add(Severity::warning, "trailing_bytes", shard_.at(offset),
                  trailing_bytes_message(result_.bytes - offset, "tar"));
    return true;
  }

  void report(tar::Fault fault, std::uint64_t offset) {
    const auto [code, text, damages_sample, severity] = explain_tar_fault(fault);
    findings_.add(severity, code, shard_.at(offset, key_), text);
    if (damages_sample && !members_.empty()) sample_damaged_ = true;
    if (fault != tar::Fault::long_padding) note_damage(fault);
    if (fault == tar::Fault::early_end || fault == tar::Fault::joined) end_sample();
  }

  /// Damage to a header may have begun in the payload before it. Zeros would then show at the end
  /// of that payload, and other bytes in its padding.
  void note_damage(tar::Fault fault) {
    follows_damage_ = true;
    if (members_.empty() || salvage_ == Salvage::nothing) return;
    const bool is_cut = fault == tar::Fault::cut_at_member || fault == tar::Fault::cut_in_header ||
                        fault == tar::Fault::short_end;
    const bool has_padding = members_.back().extent.size % tar::block_bytes != 0;
    const bool is_hit =
        fault == tar::Fault::bad_padding || in_sample_member_ ||
        (!is_cut && (ends_in_zero_ || (!has_padding && fault != tar::Fault::joined)));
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
    if (fields_.size() > max_kept_fields) fields_.clear();
    sample_damaged_ = false;
  }

  tar::Scanner scanner_{*this};
  SegmentedCrc crc_;
  Bytes unchecksummed_;
  bool has_members_ = false;
  bool first_header_bad_ = false;
  std::optional<EmptyFile> empty_file_;
  std::optional<EmptyFile> unused_file_;  ///< Its header belongs to the next member's checksum.
  std::uint64_t junk_files_ = 0;
  tar::TarEntry first_junk_;

  std::string key_;
  std::uint64_t sample_offset_ = 0;
  /// Recent fields, each with the last sample that had it, counted from 1. `members_` has views of
  /// the names.
  std::map<std::string, std::uint64_t> fields_;
  bool in_sample_member_ = false;
  bool keeps_payload_ = false;
  std::uint64_t payload_offset_ = 0;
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
