// Survey: what the rows of a dataset show of each column.
#pragma once

namespace shard::row {

class Survey {};

}  // namespace shard::row
