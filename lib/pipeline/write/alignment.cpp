// Transforms the members that we understand, and searches the others for coordinates.
#include "pipeline/write/alignment.h"

#include <fmt/format.h>

#include <algorithm>

#include "formats/labels/transform.h"
#include "formats/media/kind.h"
#include "pipeline/sample_images.h"
#include "pipeline/write/annotated_view.h"

namespace shard {
namespace {

using labels::Misalignment;

const char* wording_of(Misalignment misalignment) {
  if (misalignment == Misalignment::mask) return "mask";
  return misalignment == Misalignment::pixels ? "pixel coordinates" : "coordinates";
}

/// The options that keep the image from being resized or rotated.
Message how_to_avoid(const MediaResult& result) {
  if (!result.rotated) return message("leave out <resize> and <max_side>");
  return result.resized ? message("leave out <resize> and <max_side> and pass <no_orient>")
                        : message("pass <no_orient>");
}

std::string field_in_words(const PlannedMember& member) {
  return fmt::format("the sample's {} field{}", member.field,
                     member.path.empty() ? "" : " (" + member.path + ")");
}

/// The steps of keep_aligned(), and what they share.
class SampleAligner {
 public:
  SampleAligner(ChangedSample& sample, image::ImageProcessor& images, FindingLog& findings)
      : sample_(sample),
        image_(sample.media.at(sample.image)),
        images_(images),
        findings_(findings) {}

  std::optional<Skip> run() && {
    for (std::size_t i = 0; i < sample_.contents.size(); ++i) {
      const std::string& field = planned(i).field;
      if (i != sample_.image && is_image_field(field)) add_mask(i);
      if (!is_media_field(field)) guarded(i, [&] { add_text(i); });
    }
    for (const Follower& follower : followers_) {
      if (follower.annotation) {
        guarded(follower.member, [&] { transform_text(follower); });
      } else if (!skip_) {
        transform_mask(follower);
      }
    }
    const labels::FoundCoordinates found = search(searched_);
    if (found.misalignment > Misalignment::possible)
      refuse(*sample_.planned.find(found.field), found.misalignment, {});
    if (skip_) return std::move(skip_);
    if (found.misalignment == Misalignment::possible)
      warn_of_unknown_numbers(*sample_.planned.find(found.field));
    if (assumed_for_ != nullptr) warn_of_assumed_view();
    return std::nullopt;
  }

 private:
  /// A member that is transformed with the image.
  struct Follower {
    std::size_t member;
    AnnotatedView view;
    std::unique_ptr<labels::Annotation> annotation;  ///< Null for a mask.
  };

  [[nodiscard]] const PlannedMember& planned(std::size_t member) const {
    return sample_.planned.members[member];
  }
  [[nodiscard]] labels::SideMember side_member(std::size_t member) const {
    return {planned(member).field, planned(member).size, sample_.contents[member]};
  }
  [[nodiscard]] labels::FoundCoordinates search(std::span<const labels::SideMember> members) const {
    return labels::find_coordinates(
        members, {image_.original.width, image_.original.height, image_.rotated});
  }
  [[nodiscard]] Misalignment search_one(std::size_t member) const {
    const labels::SideMember side = side_member(member);
    return search({&side, 1}).misalignment;
  }

  void add_mask(std::size_t member) {
    const MediaResult& mask = sample_.media.at(member);
    if (const std::optional<Message> why = why_not_a_mask(member, mask))
      refuse(planned(member), Misalignment::mask, *why);
    std::optional<AnnotatedView> view = view_with_size(as_frame_size(mask.original), image_);
    if (!mask.orientation.is_upright())
      view = mask.original == image_.original ? std::optional(AnnotatedView::stored) : std::nullopt;
    if (view) {
      followers_.push_back({member, *view, nullptr});
      return;
    }
    skip(member, "mask_size",
         message("this mask is {}x{} pixels, but its image is {}x{}, so it cannot follow the "
                 "image. Give both the same size, or pass <allow_misaligned> to store the masks "
                 "unchanged",
                 mask.original.width, mask.original.height, image_.original.width,
                 image_.original.height));
  }

  [[nodiscard]] std::optional<Message> why_not_a_mask(std::size_t member,
                                                      const MediaResult& mask) const {
    const std::string& field = planned(member).field;
    if (field != "png" && !is_mask_in(sample_.planned, field))
      return "only an image in a field such as mask.png or depth.png is scaled as a mask";
    if (field.find("disparity") != std::string::npos)
      return "the values of a disparity map are distances in pixels";
    if (sniff_image(sample_.contents[member]) != ImageFormat::png || mask.original.pixels() == 0 ||
        std::ranges::count(mask.issues, IssueCode::animated, &Issue::code) > 0)
      return "only a standard PNG with one frame is scaled as a mask";
    if (!mask.orientation.is_upright() && mask.orientation.tag != image_.orientation.tag)
      return "its orientation tag differs from the image's";
    return std::nullopt;
  }

  void add_text(std::size_t member) {
    auto annotation = labels::open_annotation(side_member(member), image_.rotated);
    if (!annotation) {
      searched_.push_back(side_member(member));
      return;
    }
    const labels::FrameSize size = annotation->stated_size();
    if (const std::optional<AnnotatedView> view = view_with_size(size, image_)) {
      followers_.push_back({member, *view, std::move(annotation)});
      return;
    }
    reject_text(member, "wrong_picture_size",
                message("{} is for an image of {}x{} pixels, but the image is {}x{}",
                        field_in_words(planned(member)), size.width, size.height,
                        image_.original.width, image_.original.height));
  }

  /// A member that does not show its view takes that of the others, if they agree.
  [[nodiscard]] AnnotatedView view_of(const Follower& follower) const {
    if (follower.view != AnnotatedView::unknown) return follower.view;
    const bool has_stored =
        std::ranges::count(followers_, AnnotatedView::stored, &Follower::view) > 0;
    const bool has_upright =
        std::ranges::count(followers_, AnnotatedView::upright, &Follower::view) > 0;
    if (has_stored == has_upright) return AnnotatedView::unknown;
    return has_stored ? AnnotatedView::stored : AnnotatedView::upright;
  }

  void note_transformed(const Follower& follower) {
    if (image_.rotated && assumed_for_ == nullptr && view_of(follower) == AnnotatedView::unknown)
      assumed_for_ = &planned(follower.member);
  }

  void transform_text(const Follower& follower) {
    const labels::ImageTransform change = transform_in(view_of(follower), image_);
    if (change.changes_nothing()) return;
    labels::TransformedAnnotation result = follower.annotation->transform(change);
    if (result.text) sample_.annotations[follower.member] = std::move(*result.text);
    if (result.has_coordinates) {
      note_transformed(follower);
    } else {
      searched_.push_back(side_member(follower.member));
    }
  }

  void transform_mask(const Follower& follower) {
    const labels::ImageTransform change = transform_in(view_of(follower), image_);
    if (change.changes_nothing()) return;
    if (const std::optional<Issue> issue =
            images_.transform_mask(sample_.contents[follower.member], sample_.where, change,
                                   sample_.media.at(follower.member))) {
      skip(follower.member, issue->at({}).code, issue->to_message());
    }
    note_transformed(follower);
  }

  /// A fault in a text matters only if the text has coordinates.
  template <class Step>
  void guarded(std::size_t member, const Step& step) {
    try {
      step();
    } catch (const labels::UnsupportedAnnotation& error) {
      if (const Misalignment found = search_one(member); found != Misalignment::none)
        refuse(planned(member), found, error.what());
    } catch (const FormatError& error) {
      reject_text(member, "bad_annotation",
                  message("{} cannot follow the image, because {}", field_in_words(planned(member)),
                          error.what()));
    }
  }

  void reject_text(std::size_t member, const char* reason, const Message& why) {
    if (search_one(member) <= Misalignment::possible) {
      searched_.push_back(side_member(member));
      return;
    }
    skip(member, reason,
         why + message(". Fix it, or pass <allow_misaligned> to store the annotations unchanged"));
  }

  void skip(std::size_t member, std::string reason, Message why) {
    if (skip_) return;
    skip_ = sample_.planned.skipped(planned(member),
                                    {.reason = std::move(reason), .message = std::move(why)});
  }

  [[nodiscard]] const char* change_in_words() const {
    return image_.rotated ? "rotating" : "resizing";
  }

  [[noreturn]] void refuse(const PlannedMember& holder, Misalignment misalignment,
                           const Message& cause) const {
    throw make_error(
        ErrorKind::usage, sample_.where,
        message("{} this image would misalign the {} in {}, which cannot be transformed{}{}. To "
                "avoid that, ",
                change_in_words(), wording_of(misalignment), field_in_words(holder),
                cause.text.empty() ? "" : ": ", cause.text) +
            how_to_avoid(image_) +
            message(". To accept the misalignment, pass <allow_misaligned>"));
  }

  void warn(const Message& why) const {
    findings_.add(Severity::warning, "maybe_misaligned",
                  {.path = planned(sample_.image).path, .key = sample_.planned.key}, why.text);
  }

  void warn_of_unknown_numbers(const PlannedMember& holder) const {
    warn(message("{} may contain coordinates. If it does, {} the image has misaligned them. To "
                 "avoid that, ",
                 field_in_words(holder), change_in_words()) +
         how_to_avoid(image_) + message(". If there are no coordinates, pass <allow_misaligned>"));
  }

  void warn_of_assumed_view() const {
    warn(
        message("{} was rotated with the image. Nothing shows whether it was drawn on the stored "
                "pixels, or on the upright image. If it was drawn on the upright image, as most "
                "labelling tools do, it is now misaligned. Pass <no_orient> to rotate neither",
                field_in_words(*assumed_for_)));
  }

  ChangedSample& sample_;
  const MediaResult& image_;
  image::ImageProcessor& images_;
  FindingLog& findings_;
  std::vector<Follower> followers_;
  std::vector<labels::SideMember> searched_;  ///< The texts whose coordinates, if any, stay.
  std::optional<Skip> skip_;
  const PlannedMember* assumed_for_ = nullptr;  ///< The first that was rotated in an unknown view.
};

}  // namespace

std::optional<Skip> keep_aligned(ChangedSample& sample, image::ImageProcessor& images,
                                 FindingLog& findings) {
  return SampleAligner(sample, images, findings).run();
}

std::optional<std::string> predict_resized(const labels::SideMember& member,
                                           const ImageOptions& options) try {
  if ((!options.resize && !options.max_side) || options.allow_misaligned) return std::nullopt;
  const auto annotation = labels::open_annotation(member, false);
  if (!annotation) return std::nullopt;
  constexpr labels::FrameSize large_image{1 << 15, 1 << 15};
  const labels::FrameSize stated = annotation->stated_size();
  const labels::FrameSize from = stated.pixels() > 0 ? stated : large_image;
  const labels::FrameSize to = as_frame_size(image::fit({from.width, from.height}, options));
  // No image has more pixels, and a mask's stated size decides how much is allocated.
  if (from == to || (from == stated && from.pixels() > options.max_pixels)) return std::nullopt;
  return annotation->transform({from, Orientation(), to}).text;
} catch (const FormatError&) {
  return std::nullopt;
}

}  // namespace shard
