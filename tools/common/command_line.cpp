// Implements the command line on CLI11, and rewords CLI11's errors.
#include "common/command_line.h"

#include <shard/runtime.h>

#include <CLI/CLI.hpp>
#include <numeric>
#include <utility>

#include "base/message.h"
#include "base/wording.h"
#include "formats/common/text.h"
#include "io/store/url.h"

namespace shard::cli {
namespace {

constexpr std::size_t help_columns = 100;
constexpr std::size_t name_columns = 36;

/// Breaks lines at spaces, so that they are at most `width` long. Existing line breaks are kept.
std::string wrapped(std::string text, std::size_t width = help_columns - name_columns) {
  std::size_t line = 0;
  std::size_t space = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\n') line = i + 1;
    if (text[i] == ' ') space = i;
    if (i < line + width || space <= line) continue;
    text[space] = '\n';
    line = space + 1;
  }
  return text;
}

/// Prints the description and the examples as they are written. From version 2.5, CLI11 would wrap
/// them again, and so split an example's command across lines.
struct HelpFormatter : CLI::Formatter {
  HelpFormatter() {
    column_width(name_columns);
    label("Positionals", "Arguments");
  }

  std::string make_help(const CLI::App* app, std::string name,
                        CLI::AppFormatMode mode) const override {
    return make_description(app) + make_usage(app, std::move(name)) + make_positionals(app) +
           make_groups(app, mode) + make_subcommands(app, mode) + '\n' + make_footer(app);
  }
};

// CLI11 would split an argument such as `[a,b]` into a list. A final NUL, which no real argument
// can have, hides the bracket until the value is taken.
std::string escape_brackets(std::string argument) {
  if (argument.starts_with('[') && argument.ends_with(']')) argument += '\0';
  return argument;
}

std::string unescape_brackets(const std::string& argument) {
  return argument.substr(0, argument.find('\0'));
}

/// A refused option value. Unlike CLI11's own exception, it keeps the options that it mentions.
struct RefusedValue : CLI::ValidationError {
  explicit RefusedValue(Message text) : CLI::ValidationError(text.text), why(std::move(text)) {}
  Message why;
};

/// Turns `--max-pixels` into a Message that mentions the option `max_pixels`.
Message mention(std::string flag) {
  if (!flag.starts_with("--")) return flag;
  std::ranges::replace(flag, '-', '_');
  return message("<{}>", flag.substr(2));
}

/// The subcommand that was parsed, or else the program.
const CLI::App& chosen_command(const CLI::App& app) {
  return app.get_subcommands().empty() ? app : *app.get_subcommands().front();
}

void add_version(CLI::App& app, const std::string& program) {
  app.set_version_flag("--version", fmt::format("{} {}", program, version()),
                       "Print the version and exit");
}

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replaced = diagonal + (letter == b[i - 1] ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({replaced, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

/// Suggests the command's flag that is most similar to `typed`, if any is similar enough.
Message did_you_mean(const CLI::App& command, std::string typed) {
  typed = ascii_lower(typed.substr(0, typed.find('=')));
  std::string nearest;
  std::size_t least = typed.size() > 6 ? 3 : 2;
  for (const CLI::Option* option : command.get_options()) {
    for (const std::string& name : option->get_lnames()) {
      const std::size_t distance = edit_distance(typed, "--" + name);
      if (distance >= least) continue;
      least = distance;
      nearest = name;
    }
  }
  return nearest.empty() ? Message() : " (did you mean " + mention("--" + nearest) + "?)";
}

/// Replaces CLI11's message, which reports a missing argument rather than an unknown one.
Message explain(const CLI::App& app, const CLI::ParseError& error) {
  const std::vector<const CLI::App*> commands = app.get_subcommands({});
  const std::vector<std::string> unknown = app.remaining(true);
  if (!commands.empty() && app.get_subcommands().empty()) {
    std::string names;
    for (const CLI::App* command : commands)
      names += (names.empty() ? "" : ", ") + command->get_name();
    if (!unknown.empty() && (unknown[0] == "check" || unknown[0] == "bench"))
      return fmt::format("'{0}' is not a shardpack command. Use the separate tool `shard{0}`",
                         unknown[0]);
    return fmt::format(
        "{}. The commands are: {}",
        unknown.empty() ? "no command was given" : "'" + unknown[0] + "' is not a command", names);
  }
  if (unknown.empty()) {
    if (const auto* refused = dynamic_cast<const RefusedValue*>(&error)) return refused->why;
    const std::string text = error.what();
    const std::size_t end = text.find(": 1 required ");
    return end == std::string::npos ? Message(text)
                                    : mention(text.substr(0, end)) + " needs a value";
  }
  if (!unknown[0].starts_with('-'))
    return fmt::format("unexpected argument '{}'", unescape_brackets(unknown[0]));
  return message("unknown option '{}'", unknown[0]) + did_you_mean(chosen_command(app), unknown[0]);
}

/// For the Python package: a line for each option, with its name, its kind and its value's name.
void list_options(const CLI::App& command) {
  for (const CLI::Option* option : command.get_options()) {
    const bool repeats = option->get_multi_option_policy() == CLI::MultiOptionPolicy::TakeAll;
    const char* value_kind = repeats ? "repeated" : "single";
    const char* kind = option->get_expected_max() == 0 ? "flag" : value_kind;
    for (const std::string& name : option->get_lnames())
      fmt::print("{} {} {}\n", name, kind, option->get_type_name());
  }
}

}  // namespace

Command Command::subcommand(const std::string& name, const std::string& summary,
                            const std::string& details) {
  app_->require_subcommand(1);
  CLI::App& command = *app_->add_subcommand(name, wrapped(summary));
  // CLI11 has one description for both places, so the long one is set once the subcommand is named.
  const std::string description = wrapped(summary + ".\n\n" + details + '\n', help_columns);
  command.preparse_callback(
      [&command, description](std::size_t) { command.description(description); });
  add_version(command, app_->get_name());
  return Command(command);
}

void Command::examples(const std::string& text) { app_->footer("Examples:\n" + text); }

void Command::flag(const std::string& name, bool& value, const std::string& help) {
  app_->add_flag_callback(name, [&value] { value = true; }, wrapped(help))->group(group_);
}

void Command::option(const std::string& name, const std::string& value_name, Take take,
                     const std::string& help) {
  add_option(name, value_name, std::move(take), help, false);
}

void Command::repeated(const std::string& name, const std::string& value_name, Take take,
                       const std::string& help) {
  add_option(name, value_name, std::move(take), help, true);
}

void Command::add_option(const std::string& name, const std::string& value_name, Take take,
                         const std::string& help, bool takes_all) {
  const auto guarded = [name, take = std::move(take)](const CLI::results_t& values) {
    for (const std::string& value : values) {
      const auto refusal = [&](const Message& expected) {
        const std::string flags = name.substr(name.find("--"));
        return RefusedValue(mention(flags.substr(0, flags.find(','))) + " takes " + expected +
                            message(", not '{}'", value));
      };
      try {
        take(value);
      } catch (const std::invalid_argument& expected) {
        throw refusal(expected.what());
      } catch (const Error& expected) {
        throw refusal(message_of(expected));
      }
    }
    return true;
  };
  app_->add_option(name, CLI::callback_t(guarded), wrapped(help))
      ->transform(unescape_brackets)
      ->type_name(value_name)
      ->multi_option_policy(takes_all ? CLI::MultiOptionPolicy::TakeAll
                                      : CLI::MultiOptionPolicy::TakeLast)
      ->group(group_);
}

void Command::choose(const std::string& name, std::vector<std::string> words,
                     std::function<void(std::size_t)> take, const std::string& help) {
  const std::string all = joined(words, "|");
  const auto pick = [all, words = std::move(words),
                     take = std::move(take)](const std::string& text) {
    const auto found = std::ranges::find(words, ascii_lower(text));
    if (found == words.end()) throw std::invalid_argument(all);
    take(static_cast<std::size_t>(found - words.begin()));
  };
  option(name, all, pick, help);
}

void Command::argument(const std::string& name, std::string& value, const std::string& help,
                       bool required) {
  app_->add_option(name, value, wrapped(help))
      ->transform(unescape_brackets)
      ->type_name("")
      ->required(required);
}

void Command::arguments(const std::string& name, std::vector<std::string>& values,
                        const std::string& help, bool required) {
  app_->add_option(name, values, wrapped(help))
      ->transform(unescape_brackets)
      ->type_name("")
      ->required(required);
}

bool Command::chosen() const { return app_->parsed(); }

CommandLine::CommandLine(const std::string& program, const std::string& description)
    : app_(std::make_unique<CLI::App>(wrapped(description, help_columns), program)) {
  app_->formatter(std::make_shared<HelpFormatter>());
  add_version(*app_, program);
}

CommandLine::~CommandLine() = default;

bool CommandLine::parse(int argc, const char* const* argv) {
  try {
    if (argc > 1 && argc <= 3 && std::string_view(argv[argc - 1]) == "--list-options") {
      list_options(argc == 3 ? *app_->get_subcommand(argv[1]) : *app_);
      return false;
    }
    std::vector<std::string> last_first;
    for (int i = argc - 1; i > 0; --i)
      last_first.push_back(escape_brackets(without_secrets(argv[i])));
    app_->parse(last_first);
    return true;
  } catch (const CLI::Success& request) {
    app_->exit(request);
    return false;
  } catch (const CLI::ParseError& error) {
    std::string command = app_->get_name();
    for (const CLI::App* given : app_->get_subcommands()) command += " " + given->get_name();
    throw_usage_error("", explain(*app_, error) + message(". See '{} --help'", command));
  }
}

OptionKind CommandLine::kind_of(const std::string& option) const {
  const CLI::Option* found =
      chosen_command(*app_).get_option_no_throw(message("<{}>", option).text);
  if (found == nullptr) return OptionKind::absent;
  return found->get_expected_max() == 0 ? OptionKind::flag : OptionKind::with_value;
}

std::string command_of(int argc, const char* const* argv) {
  std::vector<std::string> words;
  std::transform(argv, argv + argc, std::back_inserter(words),
                 [](const char* word) { return shell_word(without_secrets(word)); });
  return joined(words, " ");
}

}  // namespace shard::cli
