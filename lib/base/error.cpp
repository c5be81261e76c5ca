// Implements Error and the printing of a Location, from <shard/error.h>.
#include <shard/error.h>

namespace shard {
namespace {

void append_part(std::string& out, std::string_view label, const std::string& part) {
  if (part.empty()) return;
  if (!out.empty()) out += ": ";
  out += label;
  out += part;
}

std::string with_location(const Location& where, const std::string& message) {
  std::string out = to_string(where);
  append_part(out, "", message);
  return out;
}

}  // namespace

std::string to_string(const Location& where) {
  std::string out = where.path.empty() ? where.shard : where.path;
  if (where.offset) append_part(out, "byte ", std::to_string(*where.offset));
  append_part(out, "key ", where.key);
  return out;
}

Error::Error(ErrorKind kind, Location where, const std::string& message)
    : Error(kind, std::move(where), message, {}) {}

Error::Error(ErrorKind kind, Location where, const std::string& message,
             std::vector<OptionHint> options)
    : std::runtime_error(with_location(where, message)),
      kind_(kind),
      where_(std::move(where)),
      options_(std::move(options)) {
  const std::size_t prefix = with_location(where_, message).size() - message.size();
  for (OptionHint& option : options_) option.position += prefix;
}

}  // namespace shard
