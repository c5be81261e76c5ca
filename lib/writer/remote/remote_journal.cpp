// Encodes the journal of a dataset in a store. A later release must be able to read it.
#include "writer/remote/remote_journal.h"

#include "io/record_file.h"

namespace shard {
namespace {

constexpr std::string_view recipe_file = "recipe";
constexpr std::string_view journal_file = "steps";

void put_recipe(std::string& out, const ShardRecipe& recipe) {
  put(out, recipe.zeros);
  put(out, std::uint64_t{recipe.pieces.size()});
  for (const auto& [shard, offset, size] : recipe.pieces) {
    put_text(out, shard);
    put(out, offset);
    put(out, size);
  }
}

std::string get_name(ByteReader& reader) {
  const std::string_view name = reader.get_text();
  if (!stays_in_folder(name)) throw FormatError("a name leads out of the dataset");
  return std::string(name);
}

ShardRecipe get_recipe(ByteReader& reader) {
  ShardRecipe recipe{.zeros = reader.get<std::uint64_t>()};
  for (auto count = reader.get<std::uint64_t>(); count > 0; --count)
    recipe.pieces.push_back(
        {get_name(reader), reader.get<std::uint64_t>(), reader.get<std::uint64_t>()});
  return recipe;
}

}  // namespace

void save_recipe(const Path& folder, const ShardRecipe& recipe) {
  std::string bytes;
  put_recipe(bytes, recipe);
  save_record(folder / recipe_file, bytes);
}

ShardRecipe load_recipe(const Path& folder) {
  const std::string bytes = load_record(folder / recipe_file).value();
  ByteReader reader(bytes);
  return get_recipe(reader);
}

std::string encode_uploads(const Uploads& uploads) {
  std::string bytes;
  put(bytes, std::uint64_t{uploads.size()});
  for (const auto& [name, upload] : uploads) {
    put_text(bytes, name);
    put_upload(bytes, upload);
  }
  return bytes;
}

Uploads parse_uploads(ByteReader& reader) {
  Uploads uploads;
  for (auto count = reader.get<std::uint64_t>(); count > 0; --count) {
    const std::string name = get_name(reader);
    uploads[name] = get_upload(reader);
  }
  return uploads;
}

void RemoteJournal::save(const Path& folder) const {
  std::string bytes = encode_uploads(uploads);
  put(bytes, std::uint64_t{retired.size()});
  for (const std::string& name : retired) put_text(bytes, name);
  put(bytes, std::uint64_t{shards.size()});
  for (const auto& [name, staged, recipe] : shards) {
    put_text(bytes, name);
    put_text(bytes, staged);
    put_recipe(bytes, recipe);
  }
  save_record(folder / journal_file, bytes);
}

RemoteJournal RemoteJournal::load(const Path& folder) try {
  const std::string bytes = load_record(folder / journal_file).value_or("");
  ByteReader reader(bytes);
  RemoteJournal journal{.uploads = parse_uploads(reader)};
  for (auto count = reader.get<std::uint64_t>(); count > 0; --count)
    journal.retired.push_back(get_name(reader));
  for (auto count = reader.get<std::uint64_t>(); count > 0; --count)
    journal.shards.push_back({get_name(reader), get_name(reader), get_recipe(reader)});
  return journal;
} catch (const FormatError&) {
  throw DamagedRecord(folder / journal_file);
}

}  // namespace shard
