// BTree and TreeCursor: read the entries of an LMDB file in order of their keys.
//
// liblmdb maps the file and trusts it, so a damaged page crashes the process, and it cannot read
// from an object store. This code reads through a callback, and checks every page that it uses.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "formats/shard/row_reader.h"

namespace shard::lmdb {

/// Whether the file begins as LMDB does, in any of its variants.
bool begins_as_database(std::string_view start);

/// A child page and the least key that it may hold, or else an entry. The views are of a page.
struct TreeNode {
  std::string_view key;
  std::optional<std::uint64_t> page;  ///< The child, or the first page of a large value.
  std::uint32_t value_bytes = 0;
  std::string_view value;  ///< Unless it is large.
};

/// The main database of a file, as of its last transaction. Use from one thread at a time.
class BTree {
 public:
  /// Throws FormatError for damaged meta pages, and row::UnsupportedRow for a variant of the format
  /// that is not read.
  BTree(ReadAt read, std::uint64_t file_bytes);

  /// As the meta page states.
  [[nodiscard]] std::uint64_t entries() const { return entries_; }
  /// The first page that a cursor had to skip, or that is past the end of the file.
  [[nodiscard]] const std::optional<IncompleteRows>& damage() const { return damage_; }

 private:
  friend class TreeCursor;

  /// Both throw IncompleteRows for damage.
  [[nodiscard]] std::string read_pages(std::uint64_t number, std::uint64_t bytes,
                                       unsigned kind) const;
  [[nodiscard]] std::string read_large_value(const TreeNode& node) const;

  ReadAt read_;
  std::uint64_t file_bytes_;
  std::uint32_t page_bytes_ = 0;
  std::size_t header_bytes_ = 0;  ///< Of a page.
  std::size_t depth_ = 0;
  std::uint64_t root_ = 0;
  std::uint64_t entries_ = 0;
  std::optional<IncompleteRows> damage_;
};

/// Holds one page for each level of the tree, which must outlive it. Skips damaged pages, and
/// records the first in the tree. Moving throws row::UnsupportedRow at a named database.
class TreeCursor {
 public:
  /// Starts at the first key that is not less than `from`.
  TreeCursor(BTree& tree, std::string_view from);

  [[nodiscard]] bool at_end() const { return levels_.empty(); }
  void next();

  /// Neither may be called at the end. The key is valid until the cursor moves.
  [[nodiscard]] std::string_view key() const { return node().key; }
  /// Throws IncompleteRows if the value's own pages are damaged. The cursor stays usable.
  std::string value();

 private:
  struct TreeLevel {
    std::unique_ptr<const std::string> page;
    std::vector<TreeNode> nodes;
    std::size_t at = 0;
    /// The page's keys lie between these, which are views of the pages above.
    std::string_view least;
    std::optional<std::string_view> limit;
  };

  [[nodiscard]] const TreeNode& node() const { return levels_.back().nodes[levels_.back().at]; }
  bool enter(std::uint64_t number, TreeLevel level, std::string_view from);
  void settle(std::string_view from);

  BTree* tree_;
  std::vector<TreeLevel> levels_;
  std::uint64_t large_bytes_ = 0;  ///< Of the large values so far.
};

}  // namespace shard::lmdb
