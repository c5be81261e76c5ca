#include "pack/collect.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/words.h"
#include "formats/common/text.h"
#include "formats/tar/header.h"
#include "formats/webdataset/names.h"
#include "source/names.h"
#include "source/walk.h"

namespace shard {
namespace {

constexpr std::string_view label_field = "cls";

/// Two sorts are alive at once, while the first drains into the second.
std::size_t sort_memory(const Job& job) { return job.memory_bytes() * 3 / 8; }

bool has_image(const PlannedSample& sample) {
  return std::ranges::any_of(sample.members, is_image_field, &PlannedMember::field);
}

}  // namespace

Collection::Collection(const PackContext& context)
    : context_(context),
      roles_(context.options),
      ordered_(context.job, context.work, sort_memory(context.job)) {
  Sorter entries(context.job, context.work, sort_memory(context.job));
  const bool met_output =
      walk_sources(context.job, context.sources, context.options.output, entries);
  if (met_output && !context.beside_output.names().empty()) {
    throw Error(ErrorKind::usage, {.path = context.options.output},
                fmt::format("the output lies in a source and is not packed, yet it holds {}; "
                            "choose an empty folder",
                            listed(context.beside_output.names(), 3)));
  }

  context.job.begin_step("planning");
  Grouper grouper(context.sources, context.options.same_stem, [this](Group& group) { add(group); });
  entries.drain([&](std::string_view record) {
    Entry entry = parse_entry(record);
    if (entry.kind == EntryKind::folder) {
      // A folder that merely leads to the output is no class.
      const Path folder = context.sources[entry.source].locate(entry.path);
      if (!met_output || !contains(real_path(folder), real_path(context.options.output))) {
        roles_.add_folder(entry.name);
      }
    } else if (entry.kind == EntryKind::litter) {
      context.skips.add_litter(entry.path);
    } else {
      grouper.add(std::move(entry));
    }
  });
  grouper.finish();
  classes_ = roles_.finish_classes(context.findings);
}

void Collection::add(Group& group) {
  ++found_;
  context_.job.advance(group.files.size(), 0);
  sample_.key = wds::make_key(group.stem);
  sample_.members.clear();
  for (GroupedFile& file : group.files) {
    sample_.members.push_back(
        {std::move(file.field), file.source, std::move(file.path), file.size});
  }

  for (std::size_t i = 0; i < group.files.size(); ++i) {
    if (group.files[i].kind == EntryKind::file) continue;
    context_.skips.add_fault(sample_.skipped(sample_.members[i], skip_for(group.files[i].kind)));
    return;
  }
  const FolderRoles::Placement placement = roles_.place(group.stem);
  if (placement.misplaced) {
    context_.skips.add_fault(sample_.skipped(sample_.first_file(), *placement.misplaced));
    return;
  }

  const bool image = has_image(sample_);
  ++placed_;
  with_image_ += image ? 1 : 0;
  tallies_.resize(roles_.splits().size());
  SplitSize& size =
      image ? tallies_[placement.split].with_image : tallies_[placement.split].without_image;
  ++size.samples;
  // A label's digits always fit one block.
  size.bytes +=
      sample_.tar_bytes() + (context_.options.labels_from_dirs ? tar::member_bytes(1) : 0);

  const bool shuffle = context_.options.order == Order::shuffle;
  record_.clear();
  put(record_, placement.split);
  put_big_endian(record_, shuffle ? hash64(sample_.key, context_.options.seed) : 0);
  put_sample(record_, sample_);
  put(record_, placement.class_ticket);
  ordered_.add(record_);
}

std::vector<SplitSize> Collection::splits() const {
  std::vector<SplitSize> splits;
  for (std::size_t i = 0; i < tallies_.size(); ++i) {
    SplitSize size = tallies_[i].with_image;
    size.name = roles_.splits()[i];
    if (!needs_image()) {
      size.samples += tallies_[i].without_image.samples;
      size.bytes += tallies_[i].without_image.bytes;
    }
    if (size.samples > 0) splits.push_back(std::move(size));
  }
  return splits;
}

void Collection::drain(const std::function<void(const PlannedSample&)>& visit) {
  constexpr std::size_t order_bytes = sizeof(std::uint8_t) + sizeof(std::uint64_t);
  PlannedSample previous;
  ordered_.drain([&](std::string_view record) {
    parse_sample(record.substr(order_bytes), sample_);
    if (needs_image() && !has_image(sample_)) {
      context_.skips.add_fault(sample_.skipped(
          sample_.first_file(),
          {.reason = "no_image", .message = "most samples have an image, and this one has none"}));
      return;
    }
    // Equal keys hash alike, so they meet here whatever the order.
    if (sample_.key == previous.key) {
      throw Error(ErrorKind::data, context_.locate(previous.first_file()),
                  fmt::format("collides with {}: both would have the key {}; rename one of them",
                              context_.locate(sample_.first_file()).path, sample_.key));
    }
    if (context_.options.labels_from_dirs) {
      const auto ticket = load<std::uint32_t>(&record[record.size() - sizeof(std::uint32_t)]);
      add_label(sample_, roles_.label(ticket));
    }
    visit(sample_);
    std::swap(previous, sample_);
  });
  if (placed_ == 0) throw context_.skips.nothing_left(context_.options.sources.front());
  context_.skips.enforce(context_.options.max_skipped, found_);
}

void Collection::add_label(PlannedSample& sample, std::uint32_t label) const {
  const auto place =
      std::ranges::lower_bound(sample.members, label_field, std::less<>(), &PlannedMember::field);
  if (place != sample.members.end() && place->field == label_field) {
    throw Error(ErrorKind::data, context_.locate(*place),
                "collides with the label from its folder: both would be the field cls; leave out "
                "--labels dirs, or remove the file");
  }
  std::string digits = std::to_string(label);
  sample.members.insert(
      place,
      {.field = std::string(label_field), .size = digits.size(), .content = std::move(digits)});
}

}  // namespace shard
