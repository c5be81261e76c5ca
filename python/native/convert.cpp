// Builds Python strings, exceptions, samples and NumPy batches from C++ values.
#include "native/convert.h"

#include "formats/common/text.h"
#include "native/arrays.h"

namespace shard::python {
namespace {

using loading::SampleRef;

nb::object to_bytes(std::string_view content) { return nb::bytes(content.data(), content.size()); }

template <class T>
nb::object to_array(T* data, std::initializer_list<std::size_t> shape,
                    std::shared_ptr<void> owner) {
  return python::to_array(data, nb::dtype<T>(), shape, std::move(owner));
}

/// `value_of` gives each sample's value, or an array of its values.
template <class T, class Value>
nb::object to_column(std::span<const SampleRef> samples, Value value_of) {
  using SampleValue = std::invoke_result_t<Value, const SampleRef&>;
  const std::shared_ptr<SampleValue[]> rows(new SampleValue[samples.size()]);
  std::ranges::transform(samples, rows.get(), value_of);
  T* data = reinterpret_cast<T*>(rows.get());
  if constexpr (std::is_same_v<SampleValue, T>)
    return to_array(data, {samples.size()}, rows);
  else
    return to_array(data, {samples.size(), std::tuple_size_v<SampleValue>}, rows);
}

enum class Picture : std::uint8_t { image, mask };

/// `shape_of` gives one sample's shape for its size. Full-size samples make a list of arrays.
nb::object to_pixels(const loading::LoadedBatch& batch, const loading::DecodeOptions& options,
                     Picture picture, nb::dlpack::dtype type,
                     const std::function<std::vector<std::size_t>(image::Size)>& shape_of) {
  const auto array_from = [&](std::size_t sample, std::span<const std::size_t> shape) {
    if (options.device) {
      const loading::DeviceSlots& slots = batch.on_device.samples[sample];
      return to_device_array(picture == Picture::mask ? slots.mask : slots.image, type, shape,
                             slots.block);
    }
    const loading::SampleSlots slots = options.slots(batch, sample);
    std::shared_ptr<void> owner = batch.buffer;
    if (options.is_full_size()) owner = batch.samples[sample].pixels;
    return python::to_array((picture == Picture::mask ? slots.mask : slots.image).data(), type,
                            shape, std::move(owner));
  };
  if (!options.is_full_size()) {
    std::vector<std::size_t> shape = shape_of(batch.size);
    shape.insert(shape.begin(), batch.samples.size());
    return array_from(0, shape);
  }
  nb::list arrays;
  for (std::size_t i = 0; const SampleRef& ref : batch.samples)
    arrays.append(array_from(i++, shape_of(ref.crop_spec.size)));
  return arrays;
}

nb::dlpack::dtype dtype_of(image::ValueType type) {
  using enum nb::dlpack::dtype_code;
  const auto code = type == image::ValueType::uint8      ? UInt
                    : type == image::ValueType::bfloat16 ? Bfloat
                                                         : Float;
  const auto bits = 8 * image::PixelFormat{.type = type}.value_bytes();
  return {static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(bits), 1};
}

void add_pixels(nb::dict& out, const loading::LoadedBatch& batch,
                const loading::DecodeOptions& options) {
  using Shape = std::vector<std::size_t>;
  const image::PixelFormat& format = options.format;
  out["image"] =
      to_pixels(batch, options, Picture::image, dtype_of(format.type), [&](image::Size size) {
        return format.channels_first ? Shape{3, size.height, size.width}
                                     : Shape{size.height, size.width, 3};
      });
  if (!options.has_masks()) return;
  const nb::dlpack::dtype type =
      options.mask_value_bytes == 1 ? nb::dtype<std::uint8_t>() : nb::dtype<std::uint16_t>();
  out["mask"] = to_pixels(batch, options, Picture::mask, type,
                          [](image::Size size) { return Shape{size.height, size.width}; });
}

nb::object to_labels(const loading::LoadedBatch& batch) {
  const loading::DeviceBatch& on_device = batch.on_device;
  if (!on_device.label_block)
    return to_column<std::int64_t>(batch.samples, [](const SampleRef& ref) { return ref.label; });
  return to_device_array(on_device.labels, nb::dtype<std::int64_t>(),
                         std::array{batch.samples.size()}, on_device.label_block);
}

void add_crops(nb::dict& out, const loading::LoadedBatch& batch,
               const loading::LoaderCoreOptions& options) {
  out["__crop__"] = to_column<double>(batch.samples, [](const SampleRef& ref) {
    const image::Box& box = ref.crop_spec.box;
    return std::array{box.left, box.top, box.width, box.height};
  });
  out["__flipped__"] =
      to_column<bool>(batch.samples, [](const SampleRef& ref) { return ref.crop_spec.mirrored; });
  if (!options.has_buckets()) return;
  out["__original_size__"] = to_column<std::int64_t>(batch.samples, [](const SampleRef& ref) {
    return std::array<std::int64_t, 2>{ref.original_size.height, ref.original_size.width};
  });
}

/// The parts that _errors.spell_message() takes. Only the Loader's arguments are `accepted`.
nb::list message_parts(const Error& error) {
  const std::string_view text = error.what();
  nb::list parts;
  std::size_t done = 0;
  const auto add_up_to = [&](std::size_t end) {
    nb::dict part;
    part["text"] = to_name(printable(text.substr(done, end - done)));
    parts.append(part);
    done = std::min(end, text.size());
    return part;
  };
  for (const OptionHint& option : error.options()) {
    add_up_to(option.position);
    const nb::dict part = add_up_to(option.position + option.length);
    part["option"] = to_name(option.name);
    part["value"] = to_name(option.value);
    part["accepted"] = is_one_of(option.name, std::array{"memory", "max_pixels", "max_replaced"});
  }
  add_up_to(text.size());
  return parts;
}

}  // namespace

nb::str to_name(std::string_view name) {
  PyObject* text =
      PyUnicode_DecodeUTF8(name.data(), static_cast<Py_ssize_t>(name.size()), "surrogateescape");
  if (text == nullptr) throw nb::python_error();
  return nb::steal<nb::str>(text);
}

nb::list to_names(std::span<const std::string> names) {
  nb::list list;
  for (const std::string& name : names) list.append(to_name(name));
  return list;
}

nb::object to_exception(const Error& error, bool is_timeout) {
  const char* type = is_timeout                         ? "StallError"
                     : error.kind() == ErrorKind::data  ? "DataError"
                     : error.kind() == ErrorKind::usage ? "UsageError"
                                                        : "Error";
  const auto or_none = [](std::string_view name) -> nb::object {
    return name.empty() ? nb::none() : nb::object(to_name(name));
  };
  const Location& where = error.where();
  const nb::module_ errors = nb::module_::import_("shardpack._errors");
  return errors.attr(type)(errors.attr("spell_message")(message_parts(error)), or_none(where.path),
                           or_none(where.shard), or_none(where.key));
}

nb::dict to_sample(const SampleChunk& chunk, std::size_t sample) {
  nb::dict out;
  for (const std::size_t member : chunk.index->members_of(sample)) {
    out[to_name(chunk.index->field(member))] = to_bytes(chunk.content(member));
  }
  out["__key__"] = to_name(chunk.index->key(sample));
  return out;
}

nb::object to_media_table(std::span<const std::optional<MediaInfo>> samples) {
  using MediaRow = std::array<double, 7>;
  const std::shared_ptr<MediaRow[]> rows(new MediaRow[samples.size()]);
  std::ranges::transform(samples, rows.get(), [](const std::optional<MediaInfo>& sample) {
    const MediaInfo info = sample.value_or(MediaInfo{std::numeric_limits<double>::quiet_NaN()});
    return MediaRow{info.duration,
                    1.0 * info.sample_rate,
                    1.0 * info.channels,
                    static_cast<double>(info.audio_samples),
                    static_cast<double>(info.frames),
                    1.0 * info.width,
                    1.0 * info.height};
  });
  return to_array(reinterpret_cast<double*>(rows.get()),
                  {samples.size(), std::tuple_size_v<MediaRow>}, rows);
}

nb::object to_sizes(std::span<const ImageSize> sizes) {
  const std::shared_ptr<std::int64_t[]> values(new std::int64_t[2 * sizes.size()]);
  std::int64_t* out = values.get();
  for (const ImageSize size : sizes) {
    *out++ = size.height;
    *out++ = size.width;
  }
  return to_array(values.get(), {sizes.size(), 2}, values);
}

nb::dict to_batch(const loading::LoadedBatch& batch, const loading::LoaderCoreOptions& options,
                  const BatchContent& content) {
  nb::dict out;
  nb::list keys;
  for (const SampleRef& ref : batch.samples)
    keys.append(to_name(ref.chunk->index->key(ref.sample)));
  out["__key__"] = keys;
  out["__repeat__"] =
      to_column<bool>(batch.samples, [](const SampleRef& ref) { return ref.is_repeat; });
  for (const std::string& field : content.fields) {
    nb::list values;
    for (const SampleRef& ref : batch.samples) {
      const std::optional<std::string_view> value = ref.chunk->find(ref.sample, field);
      if (value && options.parses_labels && field == "cls")
        values.append(to_bytes(std::to_string(ref.label)));
      else
        values.append(value ? to_bytes(*value) : nb::none());
    }
    out[to_name(field)] = values;
  }
  if (options.decode) add_pixels(out, batch, *options.decode);
  if (content.has_labels) out["cls"] = to_labels(batch);
  if (options.decode) add_crops(out, batch, options);
  if (content.has_datasets) {
    out["__dataset__"] = to_column<std::int64_t>(batch.samples, [](const SampleRef& ref) {
      return static_cast<std::int64_t>(ref.chunk->dataset);
    });
  }
  if (content.has_seeds) {
    out["__seed__"] =
        to_column<std::uint64_t>(batch.samples, [](const SampleRef& ref) { return ref.seed(); });
  }
  return out;
}

}  // namespace shard::python
