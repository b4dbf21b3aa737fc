import type { Plots } from "../figure"
import { seriesOf } from "./canvas"
import { durabilityFigure, loadFigures } from "./findings"
import { callsFigure, latencyFigure, samplesFigure, sizesFigure, throughputFigure } from "./rows"

export { drawExplanation } from "./explanation"

export const drawFigures: Plots["drawFigures"] = ({ columns, rows }) => {
  const series = seriesOf(columns)
  const ofRows = [samplesFigure, sizesFigure, latencyFigure, callsFigure, throughputFigure]
  return [
    ...ofRows.flatMap((figure) => rows.flatMap((row) => figure(row, series))),
    ...loadFigures(series),
    ...durabilityFigure(series),
  ]
}
