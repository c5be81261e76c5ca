// Where webdataset, Hugging Face datasets, DALI and wids lose or change data. `./dev interop` holds
// each rule against the real reader. A finding is an error if data is lost, wrong or refused.
#pragma once

#include <shard/format.h>

#include <functional>
#include <span>

#include "base/finding_log.h"
#include "compat/hugging_face.h"
#include "formats/tar/scanner.h"

namespace shard::compat {

struct RuleScope {
  bool judges_fields = true;  ///< False where differing sets of fields are reported anyway.
};

/// Thread-safe, once the schema is learnt.
class ReaderRules {
 public:
  /// `findings` must outlive it.
  ReaderRules(std::span<const Reader> readers, FindingLog& findings, RuleScope scope = {});

  /// The same rules, with what they have learnt, reporting elsewhere.
  ReaderRules(const ReaderRules& learnt, FindingLog& findings)
      : chosen_(learnt.chosen_),
        findings_(findings),
        scope_(learnt.scope_),
        schema_(learnt.schema_) {}

  [[nodiscard]] bool has(Reader reader) const { return (chosen_ & bit(reader)) != 0; }
  /// Whether a rule would look into such a member.
  [[nodiscard]] bool wants_payload(std::string_view field, std::uint64_t size) const;

  /// For each of the samples from which Hugging Face takes its columns.
  void learn_schema(const Location& where, std::span<const MemberView> members);
  /// `where` is called only for a finding.
  void judge_sample(const std::function<Location()>& where,
                    std::span<const MemberView> members) const;

  /// These two are for tars that others wrote.
  void judge_header(const Location& where, const tar::TarEntry& member) const;
  void judge_global_header_at_end(const Location& where) const;

 private:
  using Set = unsigned;
  static constexpr Set bit(Reader reader) { return 1U << static_cast<unsigned>(reader); }

  void judge_visibility(const Location& where, std::string_view path) const;
  void judge_spelling(const Location& where, const tar::TarEntry& member) const;
  void judge_payload(const std::function<Location()>& where, const MemberView& member) const;
  /// Tells of it for those of `affected` that were chosen.
  void report(Set affected, Severity severity, const char* code, const Location& where,
              std::string_view what) const;

  Set chosen_ = 0;
  FindingLog& findings_;
  RuleScope scope_;
  InferredSchema schema_;
};

}  // namespace shard::compat
