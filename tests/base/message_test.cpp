// Message: options are kept as data, and only the format string can name one.
#include "base/message.h"

#include "support/catch.h"

namespace shard::test {
namespace {

/// Each option as `name=value@spelling`, where the spelling is what it points at in `text`.
std::string options_in(const std::string& text, const std::vector<OptionHint>& options) {
  std::string out;
  for (const OptionHint& option : options) {
    out +=
        option.name + '=' + option.value + '@' + text.substr(option.position, option.length) + ';';
  }
  return out;
}

TEST_CASE("an option is spelled as a flag and kept as data", "[base]") {
  const Message why = message("<max_pixels> is {}; pass <same_stem {}>", 9, "a_b");
  CHECK(why.text == "--max-pixels is 9; pass --same-stem a_b");
  CHECK(options_in(why.text, why.options) ==
        "max_pixels=@--max-pixels;same_stem=a_b@--same-stem a_b;");
}

TEST_CASE("a user's text never becomes an option", "[base]") {
  const std::string typed = GENERATE("<memory 1G>", "--memory", "a > b", "<", "{}");
  CHECK(Message(typed).text == typed);
  CHECK(Message(typed).options.empty());
  const Message why = message("{0}: pass <field {0}> for {0}", typed);
  CHECK(why.text == typed + ": pass --field " + typed + " for " + typed);
  CHECK(options_in(why.text, why.options) == "field=" + typed + "@--field " + typed + ';');
}

TEST_CASE("options keep their positions when messages are joined, thrown and wrapped", "[base]") {
  const Location where = GENERATE(Location{}, Location{.path = "a.tar", .key = "k", .offset = 7});
  const std::string expected = "io=threads@--io threads;memory=@--memory;";
  const Error error =
      make_error(ErrorKind::io, where, message("use <io threads>") + ", or " + message("<memory>"));
  CHECK(options_in(error.what(), error.options()) == expected);
  const Message wrapped = "it failed: " + message_of(error);
  CHECK(wrapped.text == "it failed: use --io threads, or --memory");
  CHECK(options_in(wrapped.text, wrapped.options) == expected);
}

}  // namespace
}  // namespace shard::test
