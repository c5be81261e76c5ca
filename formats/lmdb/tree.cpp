// The pages of LMDB 0.9 and 1.0 on a 64-bit little-endian machine: meta, branch, leaf and overflow.
#include "formats/lmdb/tree.h"

#include <fmt/format.h>

#include <algorithm>

#include "formats/row/row.h"

namespace shard::lmdb {
namespace {

constexpr std::string_view meta_magic = "\xde\xc0\xef\xbe";
/// A page header begins with its number, and ends with its flags and the size of its contents. LMDB
/// 1.0 has the number of a transaction in between.
constexpr std::size_t old_header_bytes = 16;
constexpr std::size_t new_header_bytes = 24;
constexpr std::size_t meta_bytes = 136;
constexpr std::size_t max_tree_depth = 32;  // as in liblmdb

constexpr unsigned branch_page = 1;
constexpr unsigned leaf_page = 2;
constexpr unsigned overflow_page = 4;
constexpr unsigned page_kinds = 0x6f;  // the other flags only matter in memory

constexpr unsigned large_value_node = 1;
constexpr unsigned database_node = 2;
constexpr std::size_t database_bytes = 48;

bool has_text_at(std::string_view start, std::size_t offset, std::string_view text) {
  return start.substr(std::min(offset, start.size())).starts_with(text);
}

/// The magic number follows the page header, whose size differs between the variants.
std::string_view other_variant(std::string_view start) {
  constexpr std::string_view swapped = "\xbe\xef\xc0\xde";
  if (has_text_at(start, 12, meta_magic)) return "was written by a 32-bit program";
  const bool is_swapped = has_text_at(start, 12, swapped) || has_text_at(start, 16, swapped) ||
                          has_text_at(start, 24, swapped);
  return is_swapped ? "was written on a big-endian machine" : "";
}

[[noreturn]] void refuse_variant(std::string_view what) {
  throw row::UnsupportedRow(
      fmt::format("this LMDB database {}, which is not supported. Read it with the library that "
                  "wrote it, and write the samples with shardpack.Writer in Python",
                  what));
}

struct MetaPage {
  std::uint32_t page_bytes = 0;
  std::uint16_t flags = 0;
  std::uint16_t depth = 0;
  std::uint64_t entries = 0;
  std::uint64_t root = 0;
  std::uint64_t transaction = 0;
};

MetaPage parse_meta_page(std::string_view page, std::size_t header_bytes) {
  if (page.size() < header_bytes + meta_bytes)
    throw IncompleteRows("truncated", "the database is truncated within its meta pages");
  page.remove_prefix(header_bytes);
  if (!page.starts_with(meta_magic)) throw FormatError("a meta page lacks LMDB's magic number");
  const auto version = load<std::uint32_t>(&page[4]);
  if (version != (header_bytes == old_header_bytes ? 1 : 3))
    refuse_variant(fmt::format("has version {} of the file format", version));
  constexpr unsigned encrypted = 0x2000;
  if (version == 3 && (load<std::uint16_t>(&page[28]) & encrypted) != 0)
    refuse_variant("is encrypted");
  const MetaPage meta{load<std::uint32_t>(&page[24]),  load<std::uint16_t>(&page[76]),
                      load<std::uint16_t>(&page[78]),  load<std::uint64_t>(&page[104]),
                      load<std::uint64_t>(&page[112]), load<std::uint64_t>(&page[128])};
  if (!std::has_single_bit(meta.page_bytes) || meta.page_bytes < 256 || meta.page_bytes > 65536 ||
      meta.depth > max_tree_depth)
    throw FormatError("a meta page has an impossible page size or depth");
  return meta;
}

IncompleteRows damaged_page(std::uint64_t number, std::string_view why) {
  return {"bad_record", fmt::format("page {} of the database is damaged: {}", number, why)};
}

TreeNode parse_tree_node(std::string_view bytes, bool is_leaf, bool pads_keys) {
  ByteReader reader(bytes);
  const auto low = reader.get<std::uint32_t>();
  const auto flags = reader.get<std::uint16_t>();
  TreeNode node{.key = reader.take(reader.get<std::uint16_t>()), .value_bytes = low};
  if (is_leaf && pads_keys) reader.take(node.key.size() % 2);
  if (!is_leaf) {
    node.page = low | (std::uint64_t{flags} << 32);
  } else if (flags == large_value_node) {
    node.page = reader.get<std::uint64_t>();
  } else if (flags == 0) {
    node.value = reader.take(low);
  } else if (flags == database_node && low == database_bytes) {
    refuse_variant("contains named databases");
  } else {
    throw FormatError("unknown flags");
  }
  return node;
}

std::vector<TreeNode> parse_tree_nodes(std::string_view page, std::size_t header_bytes,
                                       bool is_leaf) {
  const auto number = load<std::uint64_t>(page.data());
  const bool is_new = header_bytes == new_header_bytes;
  const std::size_t base = is_new ? header_bytes : 0;  // of the offsets
  const std::size_t table_end = base + load<std::uint16_t>(&page[header_bytes - 4]);
  if (table_end <= header_bytes || table_end > page.size() || table_end % 2 != 0)
    throw damaged_page(number, "it has an impossible number of entries");
  std::vector<TreeNode> nodes;
  for (std::size_t at = header_bytes; at < table_end; at += 2) {
    const std::size_t offset = base + load<std::uint16_t>(&page[at]);
    if (offset < table_end || offset > page.size())
      throw damaged_page(number, "an entry lies outside it");
    try {
      nodes.push_back(parse_tree_node(page.substr(offset), is_leaf, is_new));
    } catch (const row::UnsupportedRow&) {
      throw;
    } catch (const FormatError&) {
      throw damaged_page(number, "an entry has an impossible size or type");
    }
  }
  return nodes;
}

}  // namespace

bool begins_as_database(std::string_view start) {
  return start.starts_with(std::string_view("\0\0\0\0", 4)) &&
         (has_text_at(start, old_header_bytes, meta_magic) ||
          has_text_at(start, new_header_bytes, meta_magic) || !other_variant(start).empty());
}

BTree::BTree(ReadAt read, std::uint64_t file_bytes)
    : read_(std::move(read)), file_bytes_(file_bytes) {
  const std::string start = read_(0, new_header_bytes + meta_bytes);
  if (const std::string_view variant = other_variant(start); !variant.empty())
    refuse_variant(variant);
  if (has_text_at(start, 4, "Standard Jet DB")) {
    throw row::UnsupportedRow(
        "this is a Microsoft Access database, not LMDB. Export its tables as CSV");
  }
  const bool is_new = !has_text_at(start, old_header_bytes, meta_magic);
  header_bytes_ = is_new ? new_header_bytes : old_header_bytes;
  // The older meta page is no substitute for a damaged one: it lacks the last transaction.
  const MetaPage first = parse_meta_page(start, header_bytes_);
  const MetaPage second = parse_meta_page(read_(first.page_bytes, start.size()), header_bytes_);
  const MetaPage& meta = second.transaction > first.transaction ? second : first;
  constexpr unsigned duplicate_keys = 4;
  if ((meta.flags & duplicate_keys) != 0) refuse_variant("has several values for a key (dupsort)");
  if (meta.flags != 0) refuse_variant("has integer or reversed keys");
  // Transactions take the two pages in turn. A compacted copy also has 0 and 1.
  if (meta.transaction - std::min(first.transaction, second.transaction) > 1 ||
      first.page_bytes != second.page_bytes)
    throw FormatError("the two meta pages do not belong together");
  page_bytes_ = meta.page_bytes;
  depth_ = meta.depth;
  root_ = meta.root;
  entries_ = meta.entries;
}

std::string BTree::read_pages(std::uint64_t number, std::uint64_t bytes, unsigned kind) const {
  const bool is_inside =
      number <= file_bytes_ / page_bytes_ && bytes <= file_bytes_ - (number * page_bytes_);
  if (is_inside && bytes > row::max_record_bytes) refuse_variant("has a value of 2 GiB or more");
  std::string pages = is_inside ? read_(number * page_bytes_, bytes) : "";
  if (pages.size() != bytes) {
    throw IncompleteRows(
        "truncated",
        fmt::format("the database is truncated: its data on page {} is past the end", number));
  }
  if (load<std::uint64_t>(pages.data()) != number ||
      (load<std::uint16_t>(&pages[header_bytes_ - 6]) & page_kinds) != kind)
    throw damaged_page(number, "its header has the wrong number or type");
  return pages;
}

std::string BTree::read_large_value(const TreeNode& node) const {
  const std::uint64_t number = node.page.value();
  std::string pages = read_pages(number, header_bytes_ + node.value_bytes, overflow_page);
  if (load<std::uint32_t>(&pages[header_bytes_ - 4]) < divide_up(pages.size(), page_bytes_))
    throw damaged_page(number, "it is shorter than its value");
  pages.erase(0, header_bytes_);
  return pages;
}

TreeCursor::TreeCursor(BTree& tree, std::string_view from) : tree_(&tree) {
  if (tree.depth_ > 0 && enter(tree.root_, {}, from)) settle(from);
}

void TreeCursor::next() {
  ++levels_.back().at;
  settle("");
}

std::string TreeCursor::value() try {
  if (!node().page) return std::string(node().value);
  // Otherwise a small file could yield the same large value any number of times.
  if (large_bytes_ > tree_->file_bytes_)
    throw damaged_page(*node().page, "several values share it");
  std::string value = tree_->read_large_value(node());
  large_bytes_ += value.size();
  return value;
} catch (const IncompleteRows& error) {
  if (!tree_->damage_ && error.code() == std::string_view("truncated")) tree_->damage_ = error;
  throw;
}

/// Returns false for a damaged page. Since a page's keys must lie in the range that its parent
/// gives it, and leaves at the stated depth, no cycle or repeated page can pass.
bool TreeCursor::enter(std::uint64_t number, TreeLevel level, std::string_view from) try {
  const bool is_leaf = levels_.size() + 1 == tree_->depth_;
  level.page = std::make_unique<const std::string>(
      tree_->read_pages(number, tree_->page_bytes_, is_leaf ? leaf_page : branch_page));
  std::vector<TreeNode>& nodes = level.nodes =
      parse_tree_nodes(*level.page, tree_->header_bytes_, is_leaf);
  if (!is_leaf) nodes.front().key = level.least;  // a branch does not store its first key
  if (nodes.front().key < level.least || (level.limit && nodes.back().key >= *level.limit) ||
      std::ranges::adjacent_find(nodes, std::greater_equal(), &TreeNode::key) != nodes.end())
    throw damaged_page(number, "its keys are out of order");
  const auto found =
      is_leaf
          ? std::ranges::lower_bound(nodes, from, {}, &TreeNode::key)
          : std::ranges::upper_bound(nodes.begin() + 1, nodes.end(), from, {}, &TreeNode::key) - 1;
  level.at = static_cast<std::size_t>(found - nodes.begin());
  levels_.push_back(std::move(level));
  return true;
} catch (const IncompleteRows& error) {
  if (!tree_->damage_) tree_->damage_ = error;
  return false;
}

/// Moves on until the cursor is at an entry, or at the end.
void TreeCursor::settle(std::string_view from) {
  while (!levels_.empty()) {
    const TreeLevel& level = levels_.back();
    if (level.at == level.nodes.size()) {
      levels_.pop_back();
      if (!levels_.empty()) ++levels_.back().at;
      continue;
    }
    if (levels_.size() == tree_->depth_) return;
    TreeLevel child{.least = node().key, .limit = level.limit};
    if (level.at + 1 < level.nodes.size()) child.limit = level.nodes[level.at + 1].key;
    if (!enter(node().page.value(), std::move(child), from)) ++levels_.back().at;
  }
}

}  // namespace shard::lmdb
