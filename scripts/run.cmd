@echo off
rem Sets up whatever is missing and runs fosphorpy. With no arguments it shows the demo.
setlocal
call "%~dp0environment.cmd"
if %errorlevel% neq 0 exit /b 1
if "%~1"=="" goto demo
"%venv%\Scripts\python.exe" -m fosphorpy %*
exit /b %errorlevel%

:demo
"%venv%\Scripts\python.exe" -m fosphorpy --demo
exit /b %errorlevel%
