package report

// This file shows what a setting's speed costs in memory, or in the number that the command prints.

import (
	"fmt"
	"image/color"

	"gonum.org/v1/plot/plotter"

	"github.com/allcores/allcores/cmd/allcores/internal/text"
	"github.com/allcores/allcores/cmd/allcores/internal/tune"
)

var (
	paleBlue  = color.NRGBA{R: 0x00, G: 0x72, B: 0xB2, A: 0x70}
	vermilion = color.RGBA{R: 0xD5, G: 0x5E, B: 0x00, A: 0xFF}
)

// tradeOffSentence names the two ends of a trade-off. It returns nil if one setting is best in both respects.
func tradeOffSentence(t *tune.TradeOff, name func(*tune.Setting) string) []string {
	if t == nil {
		return nil
	}
	unbeaten := t.Unbeaten()
	fastest, thriftiest := unbeaten[0], unbeaten[len(unbeaten)-1]
	if thriftiest.Time <= fastest.Time*(1+tune.Tolerance) {
		return nil
	}
	describe := func(point tune.TradeOffPoint) string {
		return fmt.Sprintf("%s (%s, %s)",
			name(point.Setting), text.Seconds(point.Time), formatValue(t.Other, point.Other))
	}
	return []string{fmt.Sprintf("By their medians, the trade-off between time and %s runs from %s to %s.",
		t.Other.Name, describe(fastest), describe(thriftiest))}
}

func tradeOffChart(r *tune.Results, contest *tune.Contest) *chart {
	t := r.TradeOff(contest)
	if t == nil {
		return nil
	}
	var beaten, unbeaten plotter.XYs
	var names []string
	for _, point := range t.Points {
		at := plotter.XY{X: point.Time, Y: point.Other}
		if !point.IsUnbeaten {
			beaten = append(beaten, at)
			continue
		}
		unbeaten = append(unbeaten, at)
		names = append(names, text.Safe(settingName(r, point.Setting)))
	}

	c := newChart(tune.WallTime.Name, t.Other.Name)
	c.addGrid()
	c.addDots(beaten, paleBlue, 3)
	c.addLine(unbeaten, vermilion, 1)
	c.addDots(unbeaten, vermilion, 3.5)
	const mostNamed = 8
	c.keys = []legendKey{{Name: "Nothing beats these on both", Colour: cssColour(vermilion)}}
	c.caption = "Each dot is a setting's medians. From the left, the marked ones are " +
		text.List(names, mostNamed) + "."
	c.scaleValues(&c.X, tune.WallTime, true)
	c.scaleValues(&c.Y, t.Other, t.Other == tune.PeakMemory)
	return c
}
