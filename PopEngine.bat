@echo off
rem Double-click to install PopEngine, the first time, and to open the dashboard.
set PYTHON=python
where /q py && set PYTHON=py -3
%PYTHON% "%~dp0launch.py" %* || (echo PopEngine needs Python 3.11 to 3.14, from python.org. & pause)
