// The tar scanner's state machine, fed one block at a time.
#include "formats/tar/scanner.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace shard::tar {
namespace {

/// GNU tar, bsdtar and Python pad an archive to a multiple of this.
constexpr std::uint64_t usual_record_bytes = 10240;
/// The largest blocking factor (tar -b) that is recognised, apart from powers of two.
constexpr std::uint64_t max_blocking_factor = 1 << 16;
constexpr std::uint64_t file_type_bits = 0170000;
constexpr std::uint64_t regular_file_bit = 0100000;
constexpr std::uint64_t folder_bit = 0040000;
constexpr std::size_t sparse_map_extended_offset = 504;

bool is_extension(char type) {
  return type == 'x' || type == 'X' || type == 'g' || type == 'L' || type == 'K';
}

MemberType member_type(const Header& header, Bytes block, std::string_view path) {
  switch (header.type) {
    case '\0':
      if (path.ends_with('/')) return MemberType::folder;
      [[fallthrough]];
    case '0': {
      // Some writers store a folder as an empty file.
      const bool is_folder = header.size == 0 && (path.ends_with('/') ||
                                                  (mode_of(block) & file_type_bits) == folder_bit);
      return is_folder ? MemberType::folder : MemberType::file;
    }
    case '7':
    case 'S':
      return MemberType::file;
    case '1':
    case '2':
      return MemberType::link;
    case '5':
    case 'D':
      return MemberType::folder;
    default:
      return MemberType::other;
  }
}

}  // namespace

void Scanner::feed(Bytes bytes) {
  while (!bytes.empty()) {
    std::size_t taken = std::min(block_bytes, bytes.size());
    if (state_ == State::data) {
      taken = take_data(bytes);
    } else if (taken == block_bytes) {
      take_block(bytes.first(taken));
    } else if (state_ == State::zeros && !all_zero(bytes)) {
      end_zeros();
    } else {
      ends_in_partial_block_ = !all_zero(bytes);
    }
    offset_ += taken;
    bytes = bytes.subspan(taken);
  }
}

/// The last block is always fed, since the member ends in it.
std::uint64_t Scanner::skippable() const {
  return state_ == State::data ? (remaining_ - 1) / block_bytes * block_bytes : 0;
}

void Scanner::skip(std::uint64_t bytes) {
  offset_ += bytes;
  remaining_ -= bytes;
}

std::size_t Scanner::take_data(Bytes bytes) {
  const std::size_t payload = std::min<std::uint64_t>(remaining_, bytes.size());
  const std::size_t taken = std::min<std::uint64_t>(padded(payload), bytes.size());
  visitor_.on_data(bytes.first(payload));
  remaining_ -= payload;
  if (remaining_ == 0) {
    const std::size_t in_last_block = ((payload - 1) % block_bytes) + 1;
    payload_ends_in_zeros_ =
        all_zero(bytes.first(payload).last(std::min<std::size_t>(in_last_block, 16)));
    visitor_.on_member_end();
    if (!all_zero(bytes.subspan(payload, taken - payload))) {
      visitor_.on_fault(Fault::bad_padding, offset_ + payload);
    }
    state_ = State::header;
  }
  return taken;
}

void Scanner::take_block(Bytes block) {
  if (state_ == State::extension) {
    take_extension(block);
  } else if (state_ == State::sparse_map) {
    if (block[sparse_map_extended_offset] == std::byte{0}) begin_data();
  } else if (state_ != State::header) {
    take_block_after_end(block);
  } else if (const std::optional<Header> header = parse_header(block)) {
    take_header(*header, block);
  } else if (all_zero(block) && !first_header_) {
    state_ = State::zeros;
    zeros_start_ = offset_;
  } else {
    resynchronize(offset_);
  }
}

void Scanner::take_block_after_end(Bytes block) {
  if (all_zero(block)) {
    zeros_in_search_ += block_bytes;
    return;
  }
  zeros_in_search_ = 0;
  if (state_ == State::zeros) end_zeros();
  if (const std::optional<Header> header = parse_header(block)) {
    if (searching_after_end_) {
      const bool is_joined = offset_ == zeros_end_ && is_usual_end(zeros_end_);
      visitor_.on_fault(is_joined ? Fault::joined : Fault::early_end, zeros_start_);
      tar_start_ = offset_;
    }
    searching_after_end_ = false;
    take_header(*header, block);
  }
}

void Scanner::end_zeros() {
  state_ = State::searching;
  searching_after_end_ = true;
  zeros_end_ = offset_;
  zeros_in_search_ = 0;
}

void Scanner::take_header(const Header& header, Bytes block) {
  if (!is_extension(header.type)) {
    begin_member(header, block);
  } else if (header.size > max_extension_bytes) {
    resynchronize(offset_, Fault::long_extension);
  } else {
    if (header.type != 'g') first_header_ = first_header_.value_or(offset_);
    extension_type_ = header.type;
    if (header.type == 'x' && (mode_of(block) & regular_file_bit) != 0) saw_filelike_pax_ = true;
    extension_.clear();
    remaining_ = header.size;
    state_ = remaining_ == 0 ? State::header : State::extension;
  }
}

void Scanner::take_extension(Bytes block) {
  const std::size_t used = std::min<std::uint64_t>(remaining_, block_bytes);
  extension_ += as_text(block.first(used));
  remaining_ -= used;
  if (remaining_ > 0) return;
  if (!all_zero(block.subspan(used))) visitor_.on_fault(Fault::bad_padding, offset_ + used);
  state_ = State::header;
  if (extension_type_ == 'L') {
    overrides_.path = extension_.substr(0, extension_.find('\0'));
    named_by_gnu_record_ = true;
  } else if (extension_type_ == 'K') {
    overrides_.link = extension_.substr(0, extension_.find('\0'));
  } else if (extension_type_ != 'g' && !parse_pax(extension_, overrides_)) {
    resynchronize(first_header_.value_or(offset_));
  }
}

void Scanner::begin_member(const Header& header, Bytes block) {
  const bool is_named_by_field = !overrides_.path && header.prefix.empty();
  if (is_named_by_field) {
    assign_text(member_.path, header.name);
  } else {
    member_.path = overrides_.path ? *overrides_.path : header.path();
  }
  member_.type = member_type(header, block, member_.path);
  may_be_own_tar_ = may_be_own_header(block);
  payload_ends_in_zeros_ = false;
  member_.header_offset = first_header_.value_or(offset_);
  // Links, devices and folders have no payload, whatever their size field says.
  const bool has_payload = header.type < '1' || header.type > '6';
  member_.size = has_payload ? overrides_.size.value_or(header.size) : 0;
  member_.link.clear();
  if (member_.type == MemberType::link)
    member_.link = overrides_.link.value_or(std::string(link_of(block)));
  member_.is_symbolic = header.type == '2';
  member_.is_sparse = header.type == 'S' || overrides_.sparse;
  member_.naming = is_named_by_field || member_.path == header.name ? Naming::name_field
                   : named_by_gnu_record_                           ? Naming::gnu_record
                   : overrides_.path                                ? Naming::pax_record
                                                                    : Naming::ustar_prefix;
  member_.has_wide_size = has_payload && (member_.size != header.size || has_binary_size(block));
  member_.follows_filelike_pax = std::exchange(saw_filelike_pax_, false);
  named_by_gnu_record_ = false;
  extension_type_ = 0;
  if (first_header_) overrides_ = {};
  first_header_.reset();
  if (header.sparse_map_follows) {
    state_ = State::sparse_map;
  } else {
    begin_data();
  }
}

void Scanner::begin_data() {
  member_.data_offset = offset_ + block_bytes;
  remaining_ = member_.size;
  state_ = remaining_ == 0 ? State::header : State::data;
  visitor_.on_member(member_);
  if (remaining_ == 0) visitor_.on_member_end();
}

void Scanner::resynchronize(std::uint64_t offset, Fault fault) {
  visitor_.on_fault(fault, offset);
  overrides_ = {};
  first_header_.reset();
  zeros_in_search_ = 0;
  state_ = State::searching;
}

void Scanner::finish() {
  switch (state_) {
    case State::header: {
      const bool in_header = ends_in_partial_block_ || first_header_;
      visitor_.on_fault(in_header ? Fault::cut_in_header : Fault::cut_at_member, offset_);
      break;
    }
    case State::extension:
    case State::sparse_map:
      visitor_.on_fault(Fault::cut_in_header, offset_);
      break;
    case State::data:
      visitor_.on_fault(Fault::cut_in_data, offset_);
      break;
    case State::zeros:
      check_final_zeros();
      break;
    case State::searching:
      if (searching_after_end_ && is_usual_end(zeros_end_) && zeros_in_search_ < trailer_bytes) {
        visitor_.on_fault(Fault::appended_data, zeros_end_);
      } else if (searching_after_end_) {
        visitor_.on_fault(Fault::trailing_data, zeros_start_);
      } else if (zeros_in_search_ < trailer_bytes) {
        visitor_.on_fault(Fault::cut_at_member, offset_);
      }
      break;
  }
}

/// Whether the zeros up to `end` are an end marker, alone or with the usual padding.
bool Scanner::is_usual_end(std::uint64_t end) const {
  const std::uint64_t marker_end = zeros_start_ + trailer_bytes;
  return end == marker_end ||
         end == tar_start_ + round_up(marker_end - tar_start_, usual_record_bytes);
}

/// Writers add less than one record of padding. More zeros than that have replaced data.
bool Scanner::may_be_padding() const {
  if (zeros_start_ == 0) return false;
  const std::uint64_t size = offset_ - tar_start_;
  const std::uint64_t padding = offset_ - zeros_start_ - trailer_bytes;
  if (padding < std::uint64_t{1} << std::countr_zero(size)) return true;
  // Some blocking factor explains nearly any size, so other signs must agree: a lost tail seldom
  // begins just after a payload, and we never pad.
  if (payload_ends_in_zeros_ || may_be_own_tar_) return false;
  for (std::uint64_t blocks = (padding / block_bytes) + 1; blocks <= max_blocking_factor;
       ++blocks) {
    if (size % (blocks * block_bytes) == 0) return true;
  }
  return false;
}

void Scanner::check_final_zeros() {
  const std::uint64_t zeros = offset_ - zeros_start_;
  if (zeros < trailer_bytes) {
    const bool is_one_block = zeros == block_bytes && zeros_start_ > 0;
    visitor_.on_fault(is_one_block ? Fault::short_end : Fault::cut_at_member, offset_);
  } else if (!is_usual_end(offset_ - (offset_ % block_bytes))) {
    visitor_.on_fault(may_be_padding() ? Fault::long_padding : Fault::zeroed_tail, zeros_start_);
  }
}

}  // namespace shard::tar
