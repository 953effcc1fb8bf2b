#!/usr/bin/env python3
"""Makes wavefield.jpg: an earthquake under made-up mountains, beside a valley of soft sediment.

Usage: wavefield.py SENNIT FOLDER. It writes a case to FOLDER, runs it, and draws the surface frames.
Needs numpy, matplotlib and vtk.
"""

import re
import subprocess
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.colors import LightSource
from matplotlib.tri import LinearTriInterpolator, Triangulation
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkIOXML import vtkXMLUnstructuredGridReader

WIDTH, LENGTH, CELL = 24000, 16000, 333.34
DT, HALF_DURATION, FRAMES = 0.0035, 0.25, (700, 1200, 1700)
SOURCE = (7000, 7000)


def terrain(x, y):
    """The surface, and the depth of the sediment."""
    random = np.random.default_rng(4)
    relief = np.zeros_like(x)
    for wavelength in np.geomspace(11000, 1700, 40):
        angle, phase = random.uniform(0, 2 * np.pi, 2)
        relief += wavelength / 95 * np.cos(2 * np.pi * (x * np.cos(angle) + y * np.sin(angle)) / wavelength + phase)
    valley = np.exp(-(((x - 15500 - 1800 * np.sin(y / 2600)) / 2300) ** 4))
    return (1 - valley) * (600 + relief), 900 * valley


def write_case(sennit, folder):
    subprocess.run([sennit, "sem", "init", folder], check=True)
    mesh = folder / "DATA/meshfem3D_files"
    nx, ny = round(WIDTH / CELL), round(LENGTH / CELL)
    surface, sediment = terrain(*np.meshgrid(np.linspace(0, WIDTH, nx + 1), np.linspace(0, LENGTH, ny + 1)))
    np.savetxt(mesh / "surface.dat", surface.ravel(), "%.1f")
    np.savetxt(mesh / "bedrock.dat", 0.6 * surface.ravel() - 900, "%.1f")
    grid = f".true. {nx + 1} {ny + 1} 0 0 {WIDTH / nx} {LENGTH / ny}"
    (mesh / "interfaces.dat").write_text(f"2\n{grid}\nbedrock.dat\n{grid}\nsurface.dat\n6\n3\n")

    regions = [f"1 {nx} 1 {ny} 1 6 1", f"1 {nx} 1 {ny} 7 9 2"]
    for (j, i), depth in np.ndenumerate(sediment[:-1, :-1]):
        if depth > 300:
            regions.append(f"{i + 1} {i + 1} {j + 1} {j + 1} {10 - int(depth / 290)} 9 3")
    text = (mesh / "Mesh_Par_file").read_text().split("NREGIONS")[0]
    changes = {"LONGITUDE_MAX": WIDTH, "LATITUDE_MAX": LENGTH, "NEX_XI": nx, "NEX_ETA": ny,
               "USE_REGULAR_MESH": ".false.\nNDOUBLINGS = 1\nNZ_DOUBLING_1 = 6"}
    for key, value in changes.items():
        text = re.sub(f"{key} .*", f"{key} = {value}", text)
    (mesh / "Mesh_Par_file").write_text(f"{text}NREGIONS = {len(regions)}\n" + "\n".join(regions))

    source = folder / "DATA/CMTSOLUTION"
    text = source.read_text().replace("2400.0", str(SOURCE[0])).replace("3600.0", str(SOURCE[1]))
    source.write_text(re.sub("duration: .*", f"duration: {HALF_DURATION}", text))


def draw_frame(axes, path, step):
    reader = vtkXMLUnstructuredGridReader()
    reader.SetFileName(str(path))
    reader.Update()
    points = vtk_to_numpy(reader.GetOutput().GetPoints().GetData())
    vertical = vtk_to_numpy(reader.GetOutput().GetPointData().GetArray("velocity"))[:, 2]
    _, distinct = np.unique(points[:, :2].round(), axis=0, return_index=True)
    triangles = Triangulation(*points[distinct, :2].T)
    x, y = np.meshgrid(np.linspace(1, WIDTH - 1, 900), np.linspace(1, LENGTH - 1, 600))
    wave = LinearTriInterpolator(triangles, vertical[distinct])(x, y).filled(0)

    colours = plt.get_cmap("RdBu_r")(0.5 + 0.5 * np.tanh(1.3 * wave / np.percentile(abs(wave), 99.3)))[..., :3]
    shade = LightSource(45, 40).hillshade(terrain(x, y)[0], dx=WIDTH / 900, dy=LENGTH / 600)
    axes.imshow(colours * (0.55 + 0.45 * shade[..., None]), origin="lower", extent=(0, WIDTH, 0, LENGTH))
    axes.plot(*SOURCE, "*", color="gold", markeredgecolor="black", markersize=11)
    axes.set_title(f"{(step - 1) * DT - 2 * HALF_DURATION:.1f} s", loc="left")
    axes.set_axis_off()


def main(sennit, folder):
    if not (folder / "OUTPUT_FILES/surface.pvd").exists():
        write_case(sennit, folder)
        settings = [f"DT={DT}", f"NSTEP={FRAMES[-1]}", "MOVIE_SURFACE=.true.", "NTSTEP_BETWEEN_FRAMES=100"]
        subprocess.run([sennit, "sem", "run", folder, *(f"--set={setting}" for setting in settings)], check=True)
    figure, panels = plt.subplots(1, len(FRAMES), figsize=(13, 3.2), layout="constrained")
    for axes, step in zip(panels, FRAMES):
        draw_frame(axes, folder / f"OUTPUT_FILES/surface_{step:06}.vtu", step)
    figure.savefig(Path(__file__).with_suffix(".jpg"), dpi=140, pil_kwargs={"quality": 88})


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
