cmake_minimum_required(VERSION 3.16.3...3.19.7 FATAL_ERROR)

project(LiverRandomWalk)

# The Extensions Index and the Extension Wizard read these lines as text, so they hold no variables.
# Put the repository's public address in all three before submitting it.
set(EXTENSION_HOMEPAGE "https://example.org/LiverRandomWalk")
set(EXTENSION_CONTRIBUTORS "The LiverRandomWalk authors")
set(EXTENSION_DESCRIPTION "Segments the liver in CT in seconds and offline, follows brush corrections, and measures resections. Research software, not a medical device.")
set(EXTENSION_ICONURL "https://example.org/LiverRandomWalk/raw/main/Resources/Icons/LiverRandomWalk.png")
set(EXTENSION_SCREENSHOTURLS "https://example.org/LiverRandomWalk/raw/main/docs/images/slicer.png")
set(EXTENSION_DEPENDS "NA")

find_package(Slicer REQUIRED)
include(${Slicer_USE_FILE})

# Slicer's macro installs only files below the folder that calls it, so the library is listed here.
file(GLOB_RECURSE library_scripts CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" LiverRandomWalkLib/*.py)
file(GLOB_RECURSE library_resources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}"
  LiverRandomWalkLib/*.npz LiverRandomWalkLib/*.css LiverRandomWalkLib/*.js
  Resources/*.png docs/*.md docs/*.png docs/*.svg)
slicerMacroBuildScriptedModule(NAME LiverRandomWalkLib SCRIPTS ${library_scripts} RESOURCES ${library_resources} LICENSE.txt)

add_subdirectory(LiverRandomWalk)

include(${Slicer_EXTENSION_GENERATE_CONFIG})
include(${Slicer_EXTENSION_CPACK})
