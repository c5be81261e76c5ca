// Shows the current sample to SQLite as the next row of an endless virtual table. So the statement
// is never restarted, and a sample costs one step.
#include "query/sql_evaluator.h"

#include <sqlite3.h>

#include <array>
#include <cmath>
#include <exception>

#include "base/message.h"
#include "base/wording.h"
#include "formats/table/csv.h"
#include "query/query_columns.h"

namespace shard {

struct SqlEvaluator::State {
  using Statement = std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)>;

  /// Throws Error.
  [[nodiscard]] Statement prepare(const std::string& sql) const;
  void open();
  /// Sets a result from `compute`, and keeps its exception, which must not pass through SQLite.
  template <class Compute>
  void answer(sqlite3_context* context, Compute compute) noexcept;

  template <class Compute>
  const QueryValue& remembered(std::string_view name, Compute compute) {
    for (const auto& [own, value] : known) {
      if (own == name) return value;
    }
    return known.emplace_back(name, compute()).second;
  }

  struct EndlessTable : sqlite3_vtab {
    State* state = nullptr;
  };

  EndlessTable table{{}, this};
  sqlite3_vtab_cursor cursor{};
  SampleView* sample = nullptr;
  /// The sample's values so far, by the name of their column, or by `(` and that of their field.
  std::vector<std::pair<std::string, QueryValue>> known;
  sql::TypedExpression expression;
  std::vector<LookupResult> lookups;
  std::exception_ptr failure;
  std::set<std::string, std::less<>> columns;
  std::unique_ptr<sqlite3, decltype(&sqlite3_close)> database{nullptr, sqlite3_close};
  Statement statement{nullptr, sqlite3_finalize};
};

namespace {

using EvaluatorState = SqlEvaluator::State;

std::string column_definitions() {
  std::vector<std::string> definitions;
  for (const QueryColumn& column : query_columns())
    definitions.push_back(fmt::format("\"{}\" {}", column.name, column.type));
  return joined(definitions, ", ");
}

/// Leaves out how the expression was tested, which SQLite's messages mention.
[[noreturn]] void refuse_expression(std::string why) {
  why = why.substr(0, why.find(" in generated columns"));
  std::string advice = "It must be one SQL expression, such as \"width >= 200 and class = 'cat'\"";
  if (why.starts_with("no such column")) {
    why = why.substr(0, why.find(" - should this be"));
    std::vector<std::string> names;
    for (const QueryColumn& column : query_columns()) names.emplace_back(column.name);
    advice = fmt::format(
        "The names are {}. Put text in single quotes. Take a value from JSON as in "
        "json->>'score', and another field as in field('score.txt')",
        joined(names, ", "));
  }
  throw_usage_error("", message("<where> is not valid: {}. {}", clipped(why, 300), advice));
}

struct SqlResult {
  sqlite3_context* context;

  void operator()(std::monostate /*null*/) const { sqlite3_result_null(context); }
  void operator()(std::int64_t number) const { sqlite3_result_int64(context, number); }
  void operator()(double number) const { sqlite3_result_double(context, number); }
  void operator()(std::string_view text) const {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): SQLite's constant
    sqlite3_result_text64(context, text.empty() ? "" : text.data(), text.size(), SQLITE_TRANSIENT,
                          SQLITE_UTF8);
  }
};

std::string_view text_argument(sqlite3_value* value) {
  const auto* text = reinterpret_cast<const char*>(sqlite3_value_text(value));
  return {text, static_cast<std::size_t>(sqlite3_value_bytes(value))};
}

EvaluatorState& state_of(sqlite3_context* context) {
  return *static_cast<EvaluatorState*>(sqlite3_user_data(context));
}

void call_field(sqlite3_context* context, int /*count*/, sqlite3_value** arguments) {
  EvaluatorState& state = state_of(context);
  state.answer(context, [&]() -> const QueryValue& {
    const std::string field = ascii_lower(text_argument(*arguments));
    return state.remembered('(' + field, [&] { return field_value(*state.sample, field); });
  });
}

void call_lookup(sqlite3_context* context, int /*count*/, sqlite3_value** arguments) {
  using enum SqlEvaluator::LookupResult;
  auto& result =
      state_of(context).lookups[static_cast<std::size_t>(sqlite3_value_int(arguments[1]))];
  result = std::max(result, sqlite3_value_type(*arguments) == SQLITE_NULL ? only_null : found);
  sqlite3_result_value(context, *arguments);
}

bool stands_for_null(std::string_view text) {
  text = csv::trimmed(text);
  return text.size() <= 4 && is_one_of(ascii_lower(text), std::array{"", "nan", "null"});
}

void call_to_null(sqlite3_context* context, int /*count*/, sqlite3_value** arguments) {
  const bool is_missing =
      sqlite3_value_type(*arguments) == SQLITE_TEXT && stands_for_null(text_argument(*arguments));
  is_missing ? sqlite3_result_null(context) : sqlite3_result_value(context, *arguments);
}

/// For text that SQLite does not read as a number, as spreadsheets and pandas write it.
std::optional<QueryValue> number_spelled_by(std::string_view text) {
  if (stands_for_null(text)) return QueryValue();
  const std::string word = ascii_lower(csv::trimmed(text));
  if (word == "true" || word == "false") return std::int64_t{word == "true" ? 1 : 0};
  if (is_one_of(word, std::array{"inf", "infinity", "-inf", "-infinity"}))
    return word[0] == '-' ? -HUGE_VAL : HUGE_VAL;
  // `1,000` could be one or a thousand.
  const bool may_be_thousands = word.size() > 4 && word.find(',') == word.size() - 4 &&
                                !word.starts_with("0,") && !word.starts_with("-0,");
  const std::optional<double> number = may_be_thousands ? std::nullopt : parse_decimal(word);
  return number ? std::optional<QueryValue>(*number) : std::nullopt;
}

void call_try_number(sqlite3_context* context, int /*count*/, sqlite3_value** arguments) {
  const bool is_text = sqlite3_value_numeric_type(*arguments) == SQLITE_TEXT;
  const std::string word = is_text ? ascii_lower(text_argument(*arguments).substr(0, 6)) : "";
  word == "true" || word == "false" ? sqlite3_result_int(context, word == "true" ? 1 : 0)
                                    : sqlite3_result_value(context, *arguments);
}

enum class WantedValue : std::uint8_t { number, truth };

template <WantedValue Wanted>
void call_to_number(sqlite3_context* context, int /*count*/, sqlite3_value** arguments) {
  if (sqlite3_value_numeric_type(*arguments) != SQLITE_TEXT) {
    sqlite3_result_value(context, *arguments);
    return;
  }
  EvaluatorState& state = state_of(context);
  state.answer(context, [&] {
    const std::string_view text = text_argument(*arguments);
    if (std::optional<QueryValue> number = number_spelled_by(text)) return std::move(*number);
    throw make_error(
        ErrorKind::usage, state.sample->where(),
        Wanted == WantedValue::number
            ? message("<where> needs a number, but for this sample the value is '{0}'. To compare "
                      "text, put text that is not a number on the other side, in single quotes. To "
                      "treat this value as missing, "
                      "write nullif(VALUE, '{0}')",
                      clipped(text, 60))
            : message("<where> must be true or false, but for this sample it has the text '{}'. "
                      "Compare that text with something, as in \"class = 'cat'\"",
                      clipped(text, 60)));
  });
}

sqlite3_module make_endless_module() {
  sqlite3_module methods{};
  methods.xConnect = [](sqlite3* database, void* state, int, const char* const*,
                        sqlite3_vtab** table, char**) {
    *table = &static_cast<EvaluatorState*>(state)->table;
    return sqlite3_declare_vtab(database, ("CREATE TABLE x(" + column_definitions() + ")").c_str());
  };
  methods.xOpen = [](sqlite3_vtab* table, sqlite3_vtab_cursor** cursor) {
    // NOLINTNEXTLINE(*-static-cast-downcast): SQLite returns the table that xConnect gave it
    *cursor = &static_cast<EvaluatorState::EndlessTable*>(table)->state->cursor;
    return SQLITE_OK;
  };
  methods.xColumn = [](sqlite3_vtab_cursor* cursor, sqlite3_context* context, int column) {
    // NOLINTNEXTLINE(*-static-cast-downcast)
    EvaluatorState& state = *static_cast<EvaluatorState::EndlessTable*>(cursor->pVtab)->state;
    state.answer(context, [&]() -> const QueryValue& {
      const QueryColumn& wanted = query_columns()[static_cast<std::size_t>(column)];
      return state.remembered(wanted.name, [&] { return wanted.value(*state.sample); });
    });
    return SQLITE_OK;
  };
  methods.xBestIndex = [](sqlite3_vtab*, sqlite3_index_info*) { return SQLITE_OK; };
  methods.xDisconnect = [](sqlite3_vtab*) { return SQLITE_OK; };
  methods.xFilter = [](sqlite3_vtab_cursor*, int, const char*, int, sqlite3_value**) {
    return SQLITE_OK;
  };
  methods.xClose = methods.xNext = [](sqlite3_vtab_cursor*) { return SQLITE_OK; };
  methods.xEof = [](sqlite3_vtab_cursor*) { return 0; };
  return methods;
}

int note_column(void* state, int action, const char* /*table*/, const char* column,
                const char* /*database*/, const char* /*trigger*/) {
  if (action == SQLITE_READ) static_cast<EvaluatorState*>(state)->columns.emplace(column);
  return SQLITE_OK;
}

}  // namespace

template <class Compute>
void SqlEvaluator::State::answer(sqlite3_context* context, Compute compute) noexcept try {
  std::visit(SqlResult{context}, compute());
} catch (...) {
  failure = std::current_exception();
  sqlite3_result_error(context, "", 0);
}

SqlEvaluator::State::Statement SqlEvaluator::State::prepare(const std::string& sql) const {
  sqlite3_stmt* prepared = nullptr;
  const char* rest = nullptr;
  const int status = sqlite3_prepare_v2(database.get(), sql.c_str(), -1, &prepared, &rest);
  Statement owned(prepared, sqlite3_finalize);
  if (status != SQLITE_OK) refuse_expression(sqlite3_errmsg(database.get()));
  if (rest != sql.c_str() + sql.size()) refuse_expression("it has text after its end");
  return owned;
}

void SqlEvaluator::State::open() {
  static const sqlite3_module endless_module = make_endless_module();
  constexpr int max_value_bytes = 4 * SampleView::max_text_bytes;
  sqlite3* opened = nullptr;
  const int status =
      sqlite3_open_v2(":memory:", &opened, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr);
  database.reset(opened);
  if (status != SQLITE_OK) throw std::bad_alloc();
  sqlite3_limit(opened, SQLITE_LIMIT_LENGTH, max_value_bytes);
  // Otherwise a misspelt name in double quotes would be taken for text.
  for (const int option : {SQLITE_DBCONFIG_DQS_DML, SQLITE_DBCONFIG_DQS_DDL})
    sqlite3_db_config(opened, option, 0, nullptr);
  sqlite3_create_module(opened, "sample", &endless_module, this);
}

SqlEvaluator::SqlEvaluator(const std::string& expression) : state_(std::make_unique<State>()) {
  state_->open();
  sqlite3* database = state_->database.get();
  const auto define = [&](const char* name, int flags, auto function) {
    sqlite3_create_function(database, name, 1, SQLITE_UTF8 | flags, state_.get(), function, nullptr,
                            nullptr);
  };
  // A generated column has just the rules that we want. Only a whole expression fits in both
  // parentheses and a CASE. Neither statement is run.
  define("field", SQLITE_DETERMINISTIC, call_field);
  for (const std::string& enclosed : {expression, "CASE WHEN " + expression + "\nTHEN 1 END"}) {
    std::ignore = state_->prepare(
        fmt::format("CREATE TABLE t({}, \" \" AS ({}\n))", column_definitions(), enclosed));
  }
  define("field", 0, call_field);  // or SQLite would call it once for all samples
  define(sql::to_number_function, 0, call_to_number<WantedValue::number>);
  define(sql::to_truth_function, 0, call_to_number<WantedValue::truth>);
  define(sql::try_number_function, 0, call_try_number);
  define(sql::to_null_function, 0, call_to_null);
  sqlite3_create_function(database, sql::lookup_function, 2, SQLITE_UTF8, state_.get(), call_lookup,
                          nullptr, nullptr);
  state_->expression = sql::type_expression(expression);
  state_->lookups.resize(state_->expression.json_lookups.size());
  sqlite3_set_authorizer(database, note_column, state_.get());
  // AND and OR stop early only in a condition, and it takes two conditions to tell false from NULL.
  state_->statement = state_->prepare(
      fmt::format("SELECT CASE WHEN ({0}\n) THEN 1 WHEN NOT ({0}\n) THEN 0 END FROM sample",
                  state_->expression.text));
}

SqlEvaluator::~SqlEvaluator() = default;

const std::set<std::string, std::less<>>& SqlEvaluator::columns() const { return state_->columns; }

const sql::TypedExpression& SqlEvaluator::expression() const { return state_->expression; }

const std::vector<SqlEvaluator::LookupResult>& SqlEvaluator::lookups() const {
  return state_->lookups;
}

std::optional<bool> SqlEvaluator::evaluate(SampleView& sample) {
  sqlite3_stmt* statement = state_->statement.get();
  state_->sample = &sample;
  state_->known.clear();
  const int status = sqlite3_step(statement);
  if (state_->failure) std::rethrow_exception(std::exchange(state_->failure, nullptr));
  if (status != SQLITE_ROW) {
    throw make_error(ErrorKind::usage, sample.where(),
                     message("<where> failed for this sample: {}. If some samples have invalid "
                             "JSON, begin with \"json_valid(json) and\"",
                             clipped(sqlite3_errmsg(state_->database.get()), 300)));
  }
  if (sqlite3_column_type(statement, 0) == SQLITE_NULL) return std::nullopt;
  return sqlite3_column_int(statement, 0) != 0;
}

}  // namespace shard
