// Prediction inside an application: application MODEL IMAGE [WORDS]
#include <iostream>

#include "detr/detr.h"
#include "detr/tables.h"

int main(int argc, char** argv) try {
  if (argc < 3) throw detr::Error("usage: application MODEL IMAGE [WORDS]");
  const detr::Detector detector(argv[1]);
  const cv::Mat image = detr::read_image(argv[2]);  // or any 8-bit grey or BGR image

  for (const detr::Detection& found : detector.detect(image)) {
    std::cout << detector.classes()[found.category].name << " at " << found.box.x << ", " << found.box.y << '\n';
  }

  if (argc < 4) return 0;
  const std::vector<detr::Word> words = detr::read_words_for(argv[2], image.cols, image.rows, {.file = argv[3]});
  for (const detr::ExtractedTable& found : detr::TableExtractor(detector).extract(image, words)) {
    std::cout << detr::to_csv(found.table);
  }
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
