#pragma once

#include "formats/labels/boxes.h"
#include "jobs/audit/sample_findings.h"
#include "jobs/audit/sample_input.h"

namespace shard::audit {

inline constexpr std::uint64_t max_label_bytes = 16 << 20;

/// Whether it ends in `cls`, `txt` or `json`.
bool is_label_field(std::string_view field);

struct KnownClasses {
  std::optional<std::uint64_t> count;
  std::vector<std::string> names;  ///< As many, or none.
};

/// Reads one sample's labels into its dossier, which has its picture's size.
class LabelCheck {
 public:
  /// Unless it `judges`, it only gathers the classes. The arguments must outlive it.
  LabelCheck(const KnownClasses& classes, bool judges, FindingLog& findings, SampleRecord& record,
             Orientation orientation = {})
      : classes_(classes),
        judges_(judges),
        remarks_(findings, record),
        record_(record),
        orientation_(orientation) {}

  /// Its content must be there.
  void read(const MemberInput& member);

 private:
  void read_class(std::string_view text);
  void read_text(std::string_view text, bool is_main);
  void read_json(const std::string& field, std::string_view text);
  void take_class_number(std::string_view number, std::string_view place);
  void check_boxes(labels::Scene& scene);
  void fit_to_picture(labels::Scene& scene);
  /// A sample gets each code once.
  void fault(const char* code, std::string message);

  const KnownClasses& classes_;
  bool judges_;
  SampleFindings remarks_;
  SampleRecord& record_;
  Orientation orientation_;
  Location where_;
};

}  // namespace shard::audit
