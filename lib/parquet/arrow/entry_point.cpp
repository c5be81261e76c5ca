// The one symbol that the Parquet component exports.
#include <arrow/config.h>

#include "parquet/arrow/bridge.h"

namespace shard::parquet {
namespace {

class ArrowComponent final : public Component {
 public:
  [[nodiscard]] std::string version() const override {
    return "Arrow " + arrow::GetBuildInfo().version_string;
  }

  [[nodiscard]] std::unique_ptr<ParquetReader> open(const ReadableFile& file,
                                                    Refuse refuse) const override {
    return open_reader(file, refuse);
  }

  [[nodiscard]] std::unique_ptr<RowReader> open_ipc(const ReadableFile& file,
                                                    Refuse refuse) const override {
    return open_ipc_reader(file, refuse);
  }

  [[nodiscard]] std::unique_ptr<RowWriter> create(const Schema& schema,
                                                  std::function<void(Bytes)> take) const override {
    return create_writer(schema, std::move(take));
  }
};

}  // namespace
}  // namespace shard::parquet

extern "C" const void* shard_parquet_of_build(const char* build) {
  static const shard::parquet::ArrowComponent arrow;
  const shard::parquet::Component* component = &arrow;
  return std::string_view(build) == SHARD_PARQUET_BUILD ? component : nullptr;
}
