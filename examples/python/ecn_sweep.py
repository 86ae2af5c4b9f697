#!/usr/bin/python3
"""Sweeps the switch's ECN threshold under two firmware, and plots an incast's time beside its queue."""

import matplotlib.pyplot as plt

import pcclab

THRESHOLD = "switch.ecn.kmin"

runs = pcclab.sweep(
    "suite/incast",
    firmware=["barre", "dctcp"],
    vary={THRESHOLD: [25_000, 50_000, 100_000, 200_000, 400_000]},
    set={"switch.ecn.kmax": "800KB"},
    seeds=2,
)
runs["Threshold (KB)"] = runs[THRESHOLD] / 1e3
runs["Time of the incast (ms)"] = runs["jobs.0.time_s"] * 1e3
runs["Mean queue (KB)"] = runs["queue_bytes.mean"] / 1e3

figure, panels = plt.subplots(1, 2, figsize=(9, 3.5), layout="constrained")
for panel, column in zip(panels, ["Time of the incast (ms)", "Mean queue (KB)"]):
    means = runs.pivot_table(index="Threshold (KB)", columns="firmware.source", values=column)
    means.plot(ax=panel, marker="o", ylabel=column, grid=True)
figure.savefig("ecn_sweep.png")

quickest = runs.loc[runs["jobs.0.time_s"].idxmin()]
flows = pcclab.open(quickest["result"]).flows
print(f"The quickest run had {quickest['firmware.source']} and a threshold of {quickest[THRESHOLD]} bytes.")
print(f"Its {len(flows)} flows took {flows['fct_us'].min():.0f} to {flows['fct_us'].max():.0f} us.")
print("The plot is ecn_sweep.png.")
