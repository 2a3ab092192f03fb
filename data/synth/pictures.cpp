#include "data/synth/pictures.h"

#include <opencv2/core.hpp>

#include "data/dataset.h"
#include "data/synth/render.h"

namespace detr::synth {
namespace {

Picture turned_anticlockwise(Picture picture) {
  const double width = picture.pixels.cols;
  const auto turn = [&](cv::Rect2d& box) { box = {box.y, width - box.br().x, box.height, box.width}; };
  for (auto& object : picture.objects) turn(object.second);
  for (auto& word : picture.words) turn(word.second);
  cv::rotate(picture.pixels, picture.pixels, cv::ROTATE_90_COUNTERCLOCKWISE);
  picture.objects[0].first = "table rotated";
  return picture;
}

std::string made_up_word(Random& random) {
  constexpr std::string_view kLetters = "eeeeetttaaaooiinnsshrrdlcumwfgypbv";
  if (random.chance(0.04)) return std::to_string(random.integer(1, 2000));
  std::string word(random.integer(1, 5) + random.integer(0, 5), ' ');
  for (char& letter : word) letter = random.pick(kLetters);
  return random.chance(0.1) ? word + random.pick(std::string_view(",.")) : word;
}

class PageWriter {
 public:
  PageWriter(const Family& family, Random& random)
      : random_(random),
        size_(random.uniform(10, 14)),
        font_(family[0], size_, 1),
        margin_(random.integer(30, 80)),
        columns_(random.integer(1, 2)),
        y_(margin_) {
    const int width = random.integer(760, 1000);
    page_.pixels = cv::Mat(cvRound(width * random.uniform(1.29, 1.42)), width, CV_8UC3, cv::Scalar::all(255));
  }

  [[nodiscard]] int room() const { return page_.pixels.rows - margin_ - y_; }

  void add_text(int height) {
    constexpr int kGutter = 24;
    const double width = static_cast<double>(page_.pixels.cols - (2 * margin_) + kGutter) / columns_;
    const int lines = cvFloor(height / (1.3 * size_));
    for (int column = 0; column < columns_; ++column) {
      for (int line = 0; line < lines; ++line) {
        const double length = (width - kGutter) * (random_.chance(0.12) ? random_.uniform(0, 0.9) : 1);
        add_line({margin_ + (column * width), y_ + (1.3 * size_ * line)}, length);
      }
    }
    y_ += std::max(height, 0);
  }

  // Unless it does not fit.
  void add_table(const Picture& table) {
    const cv::Size size = table.pixels.size();
    if (size.width > page_.pixels.cols || size.height > room()) return;
    if (random_.chance(0.8)) add_text(random_.integer(0, std::min(room() - size.height, 400)));
    const cv::Point corner(cvRound((page_.pixels.cols - size.width) * random_.uniform(0.15, 0.6)), y_);
    table.pixels.copyTo(page_.pixels({corner, size}));
    page_.objects.emplace_back(table.objects[0].first, table.objects[0].second + cv::Point2d(corner));
    for (const auto& [text, box] : table.words) page_.words.emplace_back(text, box + cv::Point2d(corner));
    y_ += size.height + random_.integer(8, 24);
  }

  [[nodiscard]] const Picture& page() const { return page_; }

 private:
  void add_line(cv::Point2d start, double length) {
    for (double x = start.x;;) {
      const std::string word = made_up_word(random_);
      const cv::Rect2d box(x, start.y, font_.width(word), 1.2 * size_);
      if (box.br().x > start.x + length) return;
      font_.draw(page_.pixels, word, {x, start.y + size_}, cv::Vec3b::all(20));
      page_.words.emplace_back(word, box);
      x = box.br().x + font_.width(" ");
    }
  }

  Random& random_;
  double size_;
  Font font_;
  int margin_, columns_, y_;
  Picture page_;
};

}  // namespace

Picture picture_of_table(const std::vector<Family>& families, Random& random) {
  const Content content = invent_content(random);
  Typeset set = typeset(content, random.pick(families), random);
  const std::vector<Label> labels = label_table(content, set);

  const cv::Rect2d& table = labels[0].box;
  const int margin = random.chance(0.2) ? random.integer(2, 10) : random.integer(20, 40);
  const cv::Rect view(cv::Point(cvFloor(table.x) - margin, cvFloor(table.y) - margin),
                      cv::Point(cvCeil(table.br().x) + margin, cvCeil(table.br().y) + margin));
  Picture picture{render(content, set, view, random)};
  const cv::Rect2d seen = view;
  for (const Label& label : labels) picture.objects.emplace_back(kTableClasses.at(label.kind), label.box - seen.tl());
  for (const Word& word : set.words) {
    if (seen.contains((word.box.tl() + word.box.br()) / 2))
      picture.words.emplace_back(word.text, (word.box & seen) - seen.tl());
  }
  return picture;
}

Picture picture_of_page(const std::vector<Family>& families, Random& random) {
  PageWriter writer(random.pick(families), random);
  for (int tables = random.pick(std::array{0, 1, 1, 1, 1, 2, 2, 2, 3, 3}); tables > 0; --tables) {
    const Picture table = picture_of_table(families, random);
    writer.add_table(random.chance(0.25) ? turned_anticlockwise(table) : table);
  }
  writer.add_text(random.chance(0.8) ? writer.room() : random.integer(0, std::max(writer.room(), 0)));
  return writer.page();
}

}  // namespace detr::synth
