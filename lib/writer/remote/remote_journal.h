// RemoteJournal: what is left to do to publish a dataset in a store, for any process to carry out.
#pragma once

#include "writer/remote/folder_object.h"

namespace shard {

/// Bytes of a shard as it was uploaded.
struct ShardPiece {
  std::string shard;  ///< By the name that the plan gave it.
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
};

/// A shard in a store cannot be changed or renamed, only made anew of pieces.
struct ShardRecipe {
  std::vector<ShardPiece> pieces;
  std::uint64_t zeros = 0;  ///< That follow the pieces.
};

/// In a shard's rebalanced_folder().
void save_recipe(const Path& folder, const ShardRecipe& recipe);
ShardRecipe load_recipe(const Path& folder);

/// By name in the dataset.
using Uploads = std::map<std::string, Upload>;

std::string encode_uploads(const Uploads& uploads);
Uploads parse_uploads(ByteReader& reader);

struct RemoteJournal {
  struct NewShard {
    std::string name;
    std::string staged;  ///< The name that the plan gave it.
    ShardRecipe recipe;  ///< Empty if its upload is the shard.
  };

  std::vector<std::string> retired;
  Uploads uploads;  ///< Of the shards, and of the sources of the recipes.
  std::vector<NewShard> shards;

  /// Both use a file in `folder`. Loading throws DamagedRecord.
  void save(const Path& folder) const;
  static RemoteJournal load(const Path& folder);
};

}  // namespace shard
