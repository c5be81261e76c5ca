// ReaderRules: reports where webdataset, Hugging Face datasets, DALI and wids lose or change data.
// `./dev interop` tests each rule against the real reader.
#pragma once

#include <fmt/format.h>
#include <shard/format.h>

#include <functional>
#include <span>

#include "base/finding_log.h"
#include "compat/hugging_face.h"
#include "formats/tar/scanner.h"

namespace shard::compat {

struct RuleScope {
  bool checks_fields = true;  ///< False where differing sets of fields are reported anyway.
};

/// Thread-safe after the last learn_schema(). Data that is lost, wrong or refused is an error.
class ReaderRules {
 public:
  /// `findings` must outlive the rules.
  ReaderRules(std::span<const Reader> readers, FindingLog& findings, RuleScope scope = {});

  /// Copies the rules and their schema, but reports to another log.
  ReaderRules(const ReaderRules& other, FindingLog& findings)
      : chosen_(other.chosen_), findings_(findings), scope_(other.scope_), schema_(other.schema_) {}

  [[nodiscard]] bool has(Reader reader) const { return (chosen_ & bit(reader)) != 0; }
  /// Whether any rule needs the payload of such a member.
  [[nodiscard]] bool wants_payload(std::string_view field, std::uint64_t size) const;

  /// Call for each of the samples from which Hugging Face infers its columns.
  void learn_schema(const Location& where, std::span<const MemberView> members);
  /// `where` is called only for a finding.
  void check_sample(const std::function<Location()>& where,
                    std::span<const MemberView> members) const;

  /// These two apply only to tars that other programs wrote.
  void check_header(const Location& where, const tar::TarEntry& member) const;
  void report_global_header_at_end(const Location& where) const;

 private:
  using ReaderSet = unsigned;
  static constexpr ReaderSet bit(Reader reader) { return 1U << static_cast<unsigned>(reader); }

  void check_visibility(const Location& where, std::string_view path) const;
  void check_name(const Location& where, const tar::TarEntry& member) const;
  void check_payload(const std::function<Location()>& where, const MemberView& member) const;
  /// Reports a finding for the `affected` readers that were chosen, if there are any.
  template <class... Args>
  void report(ReaderSet affected, Severity severity, const char* code, const Location& where,
              fmt::format_string<Args...> what, Args&&... args) const;

  ReaderSet chosen_ = 0;
  FindingLog& findings_;
  RuleScope scope_;
  InferredSchema schema_;
};

}  // namespace shard::compat
