// The icons that protocol 1 names, in the page's own set.

import * as lucide from "lucide-react";

// prettier-ignore
const ICONS: Record<string, lucide.LucideIcon> = {
  "academic-cap": lucide.GraduationCap, "arrow-path": lucide.RefreshCw, beaker: lucide.FlaskConical,
  bell: lucide.Bell, bolt: lucide.Zap, "book-open": lucide.BookOpen, "bug-ant": lucide.Bug,
  calendar: lucide.Calendar, camera: lucide.Camera, "chart-bar": lucide.ChartColumn,
  "chart-pie": lucide.ChartPie, "chat-bubble-left-right": lucide.MessagesSquare,
  "check-circle": lucide.CircleCheck, clock: lucide.Clock, cloud: lucide.Cloud, "code-bracket": lucide.Code,
  "command-line": lucide.SquareTerminal, "cpu-chip": lucide.Cpu, cube: lucide.Box,
  "currency-dollar": lucide.CircleDollarSign, "document-text": lucide.FileText,
  "exclamation-triangle": lucide.TriangleAlert, film: lucide.Film, fire: lucide.Flame, flag: lucide.Flag,
  folder: lucide.Folder, "globe-alt": lucide.Globe, heart: lucide.Heart, inbox: lucide.Inbox,
  key: lucide.Key, "light-bulb": lucide.Lightbulb, link: lucide.Link, "list-bullet": lucide.List,
  map: lucide.Map, megaphone: lucide.Megaphone, moon: lucide.Moon, "musical-note": lucide.Music,
  newspaper: lucide.Newspaper, "paper-airplane": lucide.Send, pause: lucide.Pause, photo: lucide.Image,
  play: lucide.Play, "puzzle-piece": lucide.Puzzle, "rocket-launch": lucide.Rocket, server: lucide.Server,
  "shield-check": lucide.Shield, signal: lucide.Signal, sparkles: lucide.Sparkles, star: lucide.Star,
  stop: lucide.Square, sun: lucide.Sun, "table-cells": lucide.Table, tag: lucide.Tag, trash: lucide.Trash2,
  trophy: lucide.Trophy, users: lucide.Users, "wrench-screwdriver": lucide.Wrench,
};

export const iconOf = (name: string) => (Object.hasOwn(ICONS, name) ? ICONS[name] : undefined);
