// IpcRowReader: reads Arrow's IPC stream and file formats, one batch at a time.
#include <arrow/ipc/message.h>
#include <arrow/ipc/reader.h>
#include <arrow/util/byte_size.h>

#include "parquet/arrow/batch_reader.h"

namespace shard::parquet {
namespace {

/// The file format is this, padding, a stream, a footer, and this again.
constexpr std::string_view file_magic = "ARROW1";
constexpr std::uint64_t file_header_bytes = 8;

/// The largest body among the messages from `offset` on, as far as their headers can be followed.
std::uint64_t largest_body_bytes(const ReadableFile& file, std::uint64_t offset) {
  constexpr std::size_t prefix_bytes = 8;
  constexpr std::uint32_t max_header_bytes = 64 << 20;
  const std::uint64_t size = file.size();
  std::uint64_t most = 0;
  while (offset + prefix_bytes < size) {
    const std::string prefix = file.read_text(offset, prefix_bytes);
    if (prefix.size() < prefix_bytes) break;
    offset += prefix_bytes;
    if (all_zero(as_bytes(prefix)) && offset <= 64) continue;  // arrow-rs pads the file's magic
    const auto header_bytes = load<std::uint32_t>(&prefix[4]);
    if (!prefix.starts_with("\xff\xff\xff\xff") || header_bytes == 0 ||
        header_bytes > max_header_bytes)
      break;
    const auto message = arrow::ipc::Message::Open(
        arrow::Buffer::FromString(file.read_text(offset, header_bytes)), nullptr);
    if (!message.ok()) break;
    const auto body_bytes = static_cast<std::uint64_t>((*message)->body_length());
    if (body_bytes > size - offset) break;
    most = std::max(most, body_bytes);
    offset += header_bytes + body_bytes;
  }
  return most;
}

class IpcRowReader final : public BatchReader<RowReader> {
 public:
  IpcRowReader(const ReadableFile& file, Refuse refuse) : BatchReader(file, refuse) {
    read([&] { open(); });
  }

  /// Only reading all batches would tell.
  [[nodiscard]] std::uint64_t rows() const override { return 0; }

  /// A batch is held whole. Its size after decompression is not known in advance.
  [[nodiscard]] std::uint64_t memory_bytes() const override {
    const std::uint64_t most = largest_body_bytes(input_, is_file_format_ ? file_header_bytes : 0);
    return most > large_row_bytes ? most + large_row_bytes : 0;
  }

  bool read_records(std::string& out) override {
    if (out.capacity() > large_row_bytes) out.shrink_to_fit();  // before Arrow takes its memory
    bool has_rows = true;
    read([&] {
      while (has_rows && !batch_ && rows_read_ >= lost_until_) has_rows = start_batch();
      if (!has_rows) return;
      batch_ ? put_piece(out) : static_cast<void>(put_lost_rows(out));
    });
    return has_rows;
  }

  [[nodiscard]] double share_read() const override {
    if (file_) return static_cast<double>(batches_read_) / std::max(file_->num_record_batches(), 1);
    return static_cast<double>(position()) / static_cast<double>(size_);
  }

 private:
  [[nodiscard]] std::uint64_t position() const {
    return static_cast<std::uint64_t>(take(source_->Tell()));
  }

  /// Tells a truncated file from other damage.
  void read(const std::function<void()>& call) try {
    guarded(call);
  } catch (const FormatError& error) {
    if (has_footer_ || (!is_file_format_ && !source_->was_read_past_end()))
      throw FormatError(fmt::format("row {}: {}", rows_read_, error.what()));
    throw IncompleteRows("truncated",
                         fmt::format("the file is truncated: it lacks Arrow's end marker, and ends "
                                     "after {} complete rows",
                                     rows_read_));
  }

  void open() {
    const std::string start = input_.read_text(0, file_magic.size());
    if (start.starts_with("FEA1")) {
      refuse_(input_, ErrorKind::usage,
              "Feather version 1 is not supported. Write the file again with pyarrow.feather's "
              "`write_feather(read_table(FILE), NEW_FILE)`");
    }
    is_file_format_ = start == file_magic;
    has_footer_ = is_file_format_ && size_ > file_header_bytes &&
                  input_.read_text(size_ - file_magic.size(), file_magic.size()) == file_magic;
    arrow::ipc::IpcReadOptions options;
    options.memory_pool = arrow::system_memory_pool();
    options.use_threads = false;
    if (has_footer_) {
      file_ = take(arrow::ipc::RecordBatchFileReader::Open(source_, options));
    } else {
      // A file that has lost its footer still has a stream, from which repair can save rows.
      require(source_->Seek(is_file_format_ ? file_header_bytes : 0));
      stream_ = take(arrow::ipc::RecordBatchStreamReader::Open(source_, options));
    }
    const std::shared_ptr<arrow::Schema> schema = file_ ? file_->schema() : stream_->schema();
    columns_ = {*schema, schema->metadata().get()};
  }

  /// Null at the end.
  std::shared_ptr<arrow::RecordBatch> next_batch() {
    if (file_) {
      if (batches_read_ == file_->num_record_batches()) return nullptr;
      return take(file_->ReadRecordBatch(batches_read_++));
    }
    if (auto batch = take(stream_->Next())) return batch;
    // Arrow takes the end of the file for the end of the stream, and also four zero bytes.
    if (source_->was_read_past_end() || is_file_format_) throw FormatError("no end marker");
    if (position() < size_)
      throw FormatError(fmt::format("{} bytes follow the end of the stream", size_ - position()));
    return nullptr;
  }

  /// Returns false at the end. Rows share their offsets, so none of an invalid batch is trusted.
  bool start_batch() {
    batch_ = next_batch();
    if (!batch_) return false;
    const std::int64_t rows = batch_->num_rows();
    const arrow::Status status = batch_->ValidateFull();
    if (rows < 0 || rows > (status.ok() ? INT32_MAX : max_lost_rows) || (rows == 0 && !status.ok()))
      throw FormatError("a batch has an impossible number of rows");
    at_ = 0;
    if (status.ok()) {
      piece_rows_ = rows_in_piece(arrow::util::TotalBufferSize(*batch_), rows);
    } else {
      lost_until_ = rows_read_ + rows;
      set_damaged(status.message());
    }
    if (rows == 0 || !status.ok()) batch_.reset();
    return true;
  }

  void put_piece(std::string& out) {
    const std::int64_t end = std::min(at_ + piece_rows_, batch_->num_rows());
    for (; at_ < end; ++at_, ++rows_read_) put_foreign_row(out, *batch_, at_);
    if (at_ == batch_->num_rows()) batch_.reset();
  }

  std::uint64_t size_ = input_.size();
  bool is_file_format_ = false;
  bool has_footer_ = false;
  std::shared_ptr<arrow::ipc::RecordBatchFileReader> file_;  ///< One of these two is set.
  std::shared_ptr<arrow::ipc::RecordBatchStreamReader> stream_;
  int batches_read_ = 0;  ///< Of `file_`.
  std::shared_ptr<arrow::RecordBatch> batch_;
  std::int64_t at_ = 0;
  std::int64_t piece_rows_ = 1;
};

}  // namespace

std::unique_ptr<RowReader> open_ipc_reader(const ReadableFile& file, Refuse refuse) {
  return std::make_unique<IpcRowReader>(file, refuse);
}

}  // namespace shard::parquet
