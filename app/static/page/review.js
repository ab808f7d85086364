// The review of a finished game, in a dialog.

import { Board } from "../board/board.js";
import { fill, h } from "../board/dom.js";
import { reviewList } from "../board/review.js";
import { dialog } from "./ui.js";

/** It returns at once, so that the button can open it again if it is closed before the `answer` has come. */
export function reviewDialog(answer, names) {
  const content = h("div", {}, h("p", { role: "status" }, "Going through your moves…"));
  const element = dialog("Your game in review", content);
  answer.then(
    (review) => {
      const board = new Board();
      const frame = h("div.pt-review", {}, board.element);
      fill(content, frame);
      frame.append(reviewList(review, board, names));
    },
    (error) => {
      element.close();
      throw error;
    },
  );
}
