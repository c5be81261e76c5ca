#pragma once

#include <shard/finding.h>

#include <map>
#include <mutex>

namespace shard {

/// An error finding with the place and message of `error`, for a job that goes on after it.
Finding as_finding(const Error& error, std::string code);

/// Counts every finding and keeps the first of each code by place, so that its memory is bounded
/// and its result does not depend on the order of arrival. Thread-safe.
class FindingLog {
 public:
  explicit FindingLog(std::size_t kept_per_code = Findings::max_listed_per_code)
      : kept_per_code_(kept_per_code) {}

  void add(Finding finding);
  void add(Severity severity, std::string code, Location where, std::string message) {
    add({severity, std::move(code), std::move(message), std::move(where)});
  }
  void add(Findings findings);

  [[nodiscard]] Findings findings() const;

 private:
  struct Group {
    std::uint64_t count = 0;
    std::vector<Finding> kept;
  };

  void keep(Group& group, Finding finding) const;

  std::size_t kept_per_code_;
  mutable std::mutex mutex_;
  std::map<std::pair<Severity, std::string>, Group> groups_;
};

/// Throws the first error finding, if any, as an Error. `advice` is added to its message.
void require_no_error(const FindingLog& log, std::string_view advice = {});

}  // namespace shard
