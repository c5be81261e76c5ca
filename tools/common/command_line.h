// The little of CLI11 that the tools need. It stays behind this header because it takes longer to
// compile and lint than the rest of a tool.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace CLI {
class App;
}

namespace shard::cli {

/// A program or one of its subcommands. What it binds must outlive CommandLine::parse().
class Command {
 public:
  /// Takes an option's value, and throws std::invalid_argument with what it expected instead.
  using Take = std::function<void(const std::string&)>;

  explicit Command(CLI::App& app) : app_(&app) {}

  Command subcommand(const std::string& name, const std::string& description);
  /// The heading under which --help lists the options that follow.
  void group(std::string heading) { group_ = std::move(heading); }
  void examples(const std::string& text);

  void flag(const std::string& name, bool& value, const std::string& help);
  void option(const std::string& name, const std::string& value_name, Take take,
              const std::string& help);
  /// An option that may be given many times.
  void repeated(const std::string& name, const std::string& value_name, Take take,
                const std::string& help);
  void argument(const std::string& name, std::string& value, const std::string& help,
                bool required = true);
  void arguments(const std::string& name, std::vector<std::string>& values, const std::string& help,
                 bool required = true);

  /// An option whose text `parse` turns into its value.
  template <class T, class Parse>
  void value(const std::string& name, const std::string& value_name, T& target, Parse parse,
             const std::string& help) {
    option(
        name, value_name, [&target, parse](const std::string& text) { target = parse(text); },
        help);
  }

  /// An option that takes one of a few words, in any letter case.
  template <class T>
  void choice(const std::string& name, T& value, std::vector<std::pair<std::string, T>> choices,
              const std::string& help) {
    std::vector<std::string> words;
    words.reserve(choices.size());
    for (const auto& [word, meaning] : choices) words.push_back(word);
    choose(
        name, std::move(words), [&value, choices](std::size_t i) { value = choices[i].second; },
        help);
  }

  /// After parsing: whether this subcommand was given.
  [[nodiscard]] bool chosen() const;

 private:
  void add_option(const std::string& name, const std::string& value_name, Take take,
                  const std::string& help, bool takes_all);
  void choose(const std::string& name, std::vector<std::string> words,
              std::function<void(std::size_t)> take, const std::string& help);

  CLI::App* app_;
  std::string group_ = "Options";
};

class CommandLine {
 public:
  CommandLine(const std::string& program, const std::string& description);
  ~CommandLine();

  Command root() { return Command(*app_); }

  /// Returns false if it has printed --help or --version. Throws Error for a mistake.
  bool parse(int argc, const char* const* argv);

 private:
  std::unique_ptr<CLI::App> app_;
};

/// As it would be typed.
std::string command_of(int argc, const char* const* argv);

}  // namespace shard::cli
