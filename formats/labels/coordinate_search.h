// search_text(): looks for coordinates in one member that is text.
#pragma once

#include "formats/labels/coordinate_names.h"
#include "formats/labels/coordinates.h"

namespace shard::labels {

/// Reads the member as JSON, XML or plain text. `hint` is that of its field's name.
Misalignment search_text(const SideMember& member, NameHint hint, const ImageChange& change);

}  // namespace shard::labels
