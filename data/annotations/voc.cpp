#include "data/annotations/voc.h"

#include <algorithm>
#include <cmath>
#include <pugixml.hpp>

#include "base/text.h"
#include "data/annotations/per_image.h"
#include "data/images/image.h"
#include "data/limits.h"

namespace detr {
namespace {

// The place of a name among kTableClasses, or their number if it is not one.
int64_t table_rank(const std::string& name) {
  return std::ranges::find(kTableClasses, name_key(name)) - kTableClasses.begin();
}

// "table" alone says nothing: it is also a class of page layouts and of furniture.
bool has_table_structure(const std::vector<Category>& categories) {
  return std::ranges::any_of(categories, [](const Category& category) {
    const int64_t rank = table_rank(category.name);
    return rank > 0 && rank < std::ssize(kTableClasses);
  });
}

class VocFile {
 public:
  explicit VocFile(const fs::path& path) : path_(path), text_(read_text(path, kLargestSmallFile)) {
    const bool latin1 = lower_case(text_.substr(0, text_.find('>'))).find("iso-8859-1") != std::string::npos;
    const pugi::xml_parse_result result = document_.load_buffer(text_.data(), text_.size(), pugi::parse_default,
                                                                latin1 ? pugi::encoding_latin1 : pugi::encoding_utf8);
    if (!result) {
      throw InputError("{}: not valid XML: {}.\nFix the file or save it again.", place(result.offset),
                       lower_case(result.description()));
    }
    root_ = document_.document_element();
    if (std::string_view(root_.name()) != "annotation") {
      throw InputError("{}: expected PASCAL VOC's <annotation>, found <{}>.\nMove the file out of the data set.",
                       place(root_.offset_debug()), excerpt(root_.name()));
    }
  }

  Sample read(const ImageFinder& finder, BoxRepair& repair, ClassIndex& classes) const {
    Sample sample;
    locate_image(sample, finder);
    sample.width = side("width");
    sample.height = side("height");
    fill_in_size(sample);
    int number = 0;
    for (const pugi::xml_node node : root_.children("object")) {
      ++number;
      const std::string_view name = trimmed(node.child_value("name"));
      const auto where = [&] {
        return fmt::format("{}: object {} \"{}\"", place(node.offset_debug()), number, excerpt(name));
      };
      require_room_for_object(sample, where);
      repair.attempt([&] {
        if (name.empty()) throw InputError("{} has no <name>.\nGive it its class.", where());
        const int category = classes.index_of(name);
        if (const auto box = repair.check(read_box(node, where), sample, where)) {
          sample.objects.push_back({*box, box->w * box->h, category});
        }
      });
    }
    return sample;
  }

 private:
  [[nodiscard]] std::string place(ptrdiff_t offset) const {
    offset = std::clamp<ptrdiff_t>(offset, 0, std::ssize(text_));
    if (offset < counted_) counted_ = lines_ = 0;
    lines_ += std::count(text_.begin() + std::exchange(counted_, offset), text_.begin() + offset, '\n');
    return fmt::format("{}:{}", path_.string(), lines_ + 1);
  }

  // Renamed files keep a stale <filename>, so an image with the XML file's own stem comes first.
  void locate_image(Sample& sample, const ImageFinder& finder) const {
    const std::string written(trimmed(root_.child_value("filename")));
    const std::string extension = is_image_name(written) ? fs::path(written).extension().string() : ".jpg";
    const std::string twin = path_.stem().string() + extension;
    sample.path = finder.in_expected_folders(twin);
    if (sample.path.empty()) sample.path = finder.anywhere(twin);
    if (sample.path.empty() && !written.empty()) sample.path = finder.anywhere(written);
    sample.name = base_name(sample.path.empty() ? written : sample.path);
    if (sample.name.empty()) sample.name = twin;
  }

  // 0 if it is not given.
  [[nodiscard]] int side(const char* tag) const {
    const pugi::xml_node node = root_.child("size").child(tag);
    if (trimmed(node.child_value()).empty()) return 0;
    const std::optional<double> value = parse_number(node.child_value());
    if (!value || *value < 0 || *value > kLongestImageSide) {
      throw InputError("{}: expected a <{}> from 0 to {} pixels, found \"{}\".", place(node.offset_debug()), tag,
                       kLongestImageSide, excerpt(node.child_value()));
    }
    return static_cast<int>(std::lround(*value));
  }

  static Box read_box(const pugi::xml_node& object, const std::function<std::string()>& where) {
    const auto coordinate = [&](const char* tag) {
      const pugi::xml_node node = object.child("bndbox").child(tag);
      if (!node) throw InputError("{} has no <bndbox> with <{}>.\nAdd it, or remove the object.", where(), tag);
      const std::optional<double> value = parse_number(node.child_value());
      if (!value) {
        throw InputError("{}: expected a number such as 12.5 in <{}>, found \"{}\".", where(), tag,
                         excerpt(node.child_value()));
      }
      return *value;
    };
    const double x = coordinate("xmin");
    const double y = coordinate("ymin");
    return {x, y, coordinate("xmax") - x, coordinate("ymax") - y};
  }

  fs::path path_;
  std::string text_;
  pugi::xml_document document_;
  pugi::xml_node root_;
  mutable ptrdiff_t counted_ = 0, lines_ = 0;  // a file with many faults is still counted through once
};

}  // namespace

Dataset read_voc(const std::vector<fs::path>& files, const ImageFinder& finder, BoxRepair& repair, int threads) {
  return read_each_file(files.size(), repair, threads, [&](size_t i, BoxRepair& own, ClassIndex& classes) {
    return VocFile(files[i]).read(finder, own, classes);
  });
}

void number_voc_classes(Dataset& dataset) {
  const bool tables = has_table_structure(dataset.categories);
  Dataset numbered{.categories = dataset.categories};
  std::ranges::sort(numbered.categories, {}, [&](const Category& category) {
    return std::pair(tables ? table_rank(category.name) : 0, category.name);
  });
  int64_t next = tables ? std::ssize(kTableClasses) : 0;
  for (Category& category : numbered.categories) {
    const int64_t rank = table_rank(category.name);
    category = tables && rank < std::ssize(kTableClasses) ? Category{rank, std::string(kTableClasses[rank])}
                                                          : Category{next++, category.name};
  }
  append(numbered, std::move(dataset));
  dataset = std::move(numbered);
}

bool voc_ids_are_settled(const std::vector<Category>& categories) {
  return has_table_structure(categories) && std::ranges::all_of(categories, [](const Category& category) {
           return table_rank(category.name) < std::ssize(kTableClasses);
         });
}

}  // namespace detr
