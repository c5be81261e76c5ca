#include "compat/reader_rules.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/format.h"
#include "formats/common/text.h"
#include "formats/webdataset/names.h"

namespace shard::compat {
namespace {

using Name = std::string_view;

constexpr std::uint64_t max_payload_bytes = 16 << 20;

enum class Content : std::uint8_t { other, text, number, json };

Content content_of(Name field) {
  const Name extension = extension_of(field);
  if (is_one_of(extension, std::array<Name, 3>{"txt", "text", "transcript"})) return Content::text;
  if (is_one_of(extension, std::array<Name, 5>{"cls", "cls2", "index", "inx", "id"}))
    return Content::number;
  return is_json_field(field) ? Content::json : Content::other;
}

/// As Python's int() has it, near enough.
bool is_integer(Name text) {
  const std::size_t first = text.find_first_not_of(" \t\r\n");
  if (first == Name::npos) return false;
  text = text.substr(first, text.find_last_not_of(" \t\r\n") + 1 - first);
  if (text[0] == '-' || text[0] == '+') text.remove_prefix(1);
  return !text.empty() && std::ranges::all_of(text, is_ascii_digit);
}

}  // namespace

ReaderRules::ReaderRules(std::span<const Reader> readers, FindingLog& findings, RuleScope scope)
    : findings_(findings), scope_(scope) {
  for (const Reader reader : readers) chosen_ |= bit(reader);
}

void ReaderRules::report(Set affected, Severity severity, const char* code, const Location& where,
                         std::string_view what) const {
  constexpr std::array titles{"webdataset", "Hugging Face (hf)", "DALI",
                              "wids"};  // in the order of Reader
  std::vector<std::string> names;
  for (unsigned number = 0; number < titles.size(); ++number) {
    if ((affected & chosen_ & (1U << number)) != 0) names.emplace_back(titles.at(number));
  }
  if (!names.empty())
    findings_.add(severity, code, where, fmt::format("in {}, {}", joined(names, " and "), what));
}

bool ReaderRules::wants_payload(std::string_view field, std::uint64_t size) const {
  return (has(Reader::webdataset) || has(Reader::hugging_face)) && size <= max_payload_bytes &&
         content_of(field) != Content::other;
}

void ReaderRules::learn_schema(const Location& where, std::span<const MemberView> members) {
  for (const Incompatibility& objection : schema_.learn(members, scope_.judges_fields)) {
    report(bit(Reader::hugging_face), Severity::error, objection.code, where, objection.what);
  }
}

void ReaderRules::judge_sample(const std::function<Location()>& where,
                               std::span<const MemberView> members) const {
  for (const MemberView& member : members) {
    judge_payload(where, member);
    if (!scope_.judges_fields) continue;
    if (!schema_.has_field(member.field)) {
      report(bit(Reader::hugging_face), Severity::error, "reader_drops_field", where(),
             fmt::format("its field {} is dropped in silence, as the first samples lack it; give "
                         "all samples the same fields",
                         member.field));
    }
    if (member.size > tar::max_ustar_size) {
      report(bit(Reader::wids), Severity::error, "reader_wide_size", where(),
             "a member of 8 GiB or more cannot be read; split it");
    }
  }
}

void ReaderRules::judge_payload(const std::function<Location()>& where,
                                const MemberView& member) const {
  constexpr Set decoders = bit(Reader::webdataset) | bit(Reader::hugging_face);
  if (is_one_of(extension_of(member.field), std::array<Name, 3>{"avif", "jxl", "heic"})) {
    report(
        decoders, Severity::warning, "reader_leaves_bytes", where(),
        fmt::format("its {} image arrives as bytes, undecoded; convert it, or decode it yourself",
                    member.field));
  }
  if (!member.payload || !wants_payload(member.field, member.size)) return;
  const auto refuse = [&](Name what) {
    report(decoders, Severity::error, "reader_cannot_decode", where(),
           fmt::format(
               "decoding fails, as its {} member is not {}; mend it, or give it another extension",
               member.field, what));
  };
  const Content content = content_of(member.field);
  if (content == Content::text && !is_utf8(*member.payload)) refuse("UTF-8");
  if (content == Content::number && !is_integer(*member.payload)) refuse("a whole number");
  if (content != Content::json) return;
  const std::optional<json::Types> types = json::types_in(*member.payload);
  if (!types) {
    refuse("JSON");
  } else if (const auto objection = schema_.judge(member.field, *types)) {
    report(bit(Reader::hugging_face), Severity::error, objection->code, where(), objection->what);
  }
}

void ReaderRules::judge_header(const Location& where, const tar::TarEntry& member) const {
  if (member.type != tar::MemberType::file) return;
  judge_visibility(where, member.path);
  judge_spelling(where, member);
  if (member.has_wide_size) {
    report(bit(Reader::dali) | bit(Reader::wids), Severity::error, "reader_wide_size", where,
           fmt::format("the size of {} is misread, as it is not in ustar's digits; pack it again",
                       member.path));
  }
  if (member.follows_filelike_pax) {
    report(
        bit(Reader::dali), Severity::error, "reader_extra_sample", where,
        fmt::format("the pax header of {} counts as a file; pack it again, or give DALI an index",
                    member.path));
  }
}

/// Each reader has its own idea of which members are data.
void ReaderRules::judge_visibility(const Location& where, std::string_view path) const {
  const Name name = base_name(path);
  const Name top = path.substr(0, path.find('/'));
  const bool has_dot = name.find('.') != Name::npos;
  const bool is_data = has_dot && !name.starts_with('.') &&
                       !(top.size() >= 4 && top.starts_with("__") && top.ends_with("__"));
  Set taking = 0;
  if (wds::split_member_name(path)) taking |= bit(Reader::webdataset);
  if (has_dot && !name.starts_with('.') && !name.starts_with("__"))
    taking |= bit(Reader::hugging_face);
  if (name != path || !name.starts_with('.')) taking |= bit(Reader::dali);
  if (path.find('.') != Name::npos) taking |= bit(Reader::wids);
  if (is_data) {
    report(~taking, Severity::error, "reader_skips_member", where,
           fmt::format("{} is passed over in silence; rename it, or pack it again", path));
  } else {
    report(taking, Severity::error, "reader_extra_sample", where,
           fmt::format("{} becomes a sample of its own; leave it out of the tar", path));
  }
}

void ReaderRules::judge_spelling(const Location& where, const tar::TarEntry& member) const {
  const std::string& path = member.path;
  if (member.naming != tar::Naming::name_field) {
    const Set dali = member.naming == tar::Naming::pax_record ? bit(Reader::dali) : 0;
    report(bit(Reader::wids) | dali, Severity::error, "reader_cuts_name", where,
           fmt::format("the name {} is cut or changed, so samples may merge; pack it again, which "
                       "makes short keys",
                       path));
  }
  const auto is_plain = [](char c) { return is_ascii(c) && c != ' '; };
  if (member.naming == tar::Naming::gnu_record || !std::ranges::all_of(path, is_plain)) {
    report(bit(Reader::dali), Severity::warning, "reader_breaks_index", where,
           fmt::format(
               "the name {} spoils an index made by wds2idx; read without one, or pack it again",
               path));
  }
  const Name name = base_name(path);
  const Name field = name.substr(std::min(name.find('.'), name.size() - 1) + 1);
  if (name.starts_with('.')) return;
  if (ascii_lower(field) != field) {
    report(~bit(Reader::webdataset), Severity::warning, "reader_keeps_case", where,
           fmt::format("the field of {} stays {}, while webdataset makes it lower case; rename it",
                       path, field));
  }
  // `seg.png` is a field, but the `v2` of `v2.jpg` is the rest of a stem.
  const Name inner = field.substr(0, field.size() - extension_of(field).size());
  if (std::ranges::any_of(inner, [](char c) { return is_ascii_digit(c) || c == ' '; })) {
    report(~0U, Severity::warning, "reader_splits_name", where,
           fmt::format("the key of {} ends at its first dot, which makes its field {}; pack it "
                       "again, which makes safe keys",
                       path, field));
  }
}

void ReaderRules::judge_global_header_at_end(const Location& where) const {
  report(bit(Reader::webdataset) | bit(Reader::hugging_face), Severity::error, "reader_fails",
         where, "reading fails at the pax global header that ends the shard; pack it again");
}

}  // namespace shard::compat
